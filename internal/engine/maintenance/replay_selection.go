package maintenance

import (
	"iter"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/store"
)

// selectRedeliveries returns the deliveries of the events in batch that replay covers, including those that do not exist yet.
func selectRedeliveries(tx *store.Tx, replay store.Replay, batch replayBatch, matches replayMatches) (selected []store.Redelivery, err error) {
	var eventSeqs, openEventSeqs []domain.Seq
	for _, event := range batch.events {
		eventSeqs = append(eventSeqs, event.Seq)
		if event.TransitionType == condition.Closed {
			openEventSeqs = append(openEventSeqs, event.OpenEventSeq)
		}
	}
	statuses, err := tx.LoadDeliveryStatuses(eventSeqs)
	if err != nil {
		return nil, err
	}
	isRecipient, err := tx.LoadConditionRecipients(openEventSeqs)
	if err != nil {
		return nil, err
	}
	for _, event := range batch.events {
		if !isEventIncluded(replay, event) {
			continue
		}
		table, includesMissing := batch.tables[event.Tenant], includesMissingDeliveries(replay, event)
		destinations := iterateWithoutMatching(table)
		if includesMissing {
			destinations = table.MatchEvent(event.Event, matches[event.Seq])
		}
		for destination, isMatch := range destinations {
			if isDestinationExcluded(replay, destination) {
				continue
			}
			status, hasDelivery := statuses[domain.DeliveryKey{Event: event.Seq, Destination: destination.Key}]
			openKey := domain.DeliveryKey{Event: event.OpenEventSeq, Destination: destination.Key}
			switch {
			case hasDelivery && isStatusIncluded(replay.ReplayRange, status) && isStatusInSubset(replay.Filter.Subset, status):
				selected = append(selected, store.Redelivery{Event: event, Destination: destination})
			case !hasDelivery && includesMissing && (isMatch || (event.TransitionType == condition.Closed && isRecipient[openKey])):
				selected = append(selected, store.Redelivery{Event: event, Destination: destination, IsMissing: true})
				isRecipient[openKey] = true
			}
		}
	}
	return selected, nil
}

func isEventIncluded(replay store.Replay, event store.Event) bool {
	return !event.IsSuppressed && event.Class != domain.ClassTest && event.Size != 0 && replay.Filter.Events.MatchesEvent(event.Event)
}

// includesMissingDeliveries reports whether replay routes event to destinations that have no delivery of it.
func includesMissingDeliveries(replay store.Replay, event store.Event) bool {
	return (replay.Include == tidings.IncludeMissing || replay.Include == tidings.IncludeAll) && event.Class != domain.ClassBaseline &&
		(replay.Filter.Subset == "" || replay.Filter.Subset == domain.ReplayUnsent)
}

func isDestinationExcluded(replay store.Replay, destination *domain.Destination) bool {
	isOtherDestination := replay.DestinationKey != 0 && destination.Key != replay.DestinationKey
	return isOtherDestination || (destination.State == tidings.Disabled && !replay.Dismiss)
}

// iterateWithoutMatching is Table.MatchEvent for an event that is not routed: it yields every destination with false.
func iterateWithoutMatching(table *routing.Table) iter.Seq2[*domain.Destination, bool] {
	return func(yield func(*domain.Destination, bool) bool) {
		for _, destination := range table.Destinations {
			if !yield(destination, false) {
				return
			}
		}
	}
}

func isStatusInSubset(subset domain.ReplaySubset, status store.DeliveryStatus) bool {
	switch subset {
	case domain.ReplayUnsent:
		return status.Reason == tidings.DestinationDisabled
	case domain.ReplaySucceeded:
		return status.Reason == ""
	default:
		return true
	}
}

// isStatusIncluded reports whether replayRange covers an existing delivery with the given status.
func isStatusIncluded(replayRange tidings.ReplayRange, status store.DeliveryStatus) bool {
	if replayRange.Include == tidings.IncludePending {
		return status.HasScheduledRetry
	}
	if status.IsPending || status.Reason == tidings.Suppressed {
		return false
	}
	isMatchingFailure := status.Reason != "" && (replayRange.Reason == "" || replayRange.Reason == status.Reason) &&
		(!status.IsDismissed || replayRange.IncludeDismissed)
	return replayRange.Include == tidings.IncludeAll || (replayRange.Include == tidings.IncludeFailed && isMatchingFailure)
}
