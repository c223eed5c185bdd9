package maintenance

import (
	"context"
	"encoding/json/v2"
	"errors"
	"slices"
	"strconv"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/store"
)

const operatorEventBatchSize = 500

// PublishOperatorEvents publishes one batch of queued operator events, and reports whether more are queued.
// It discards those that no destination of the operator subscribes to.
func (r *Runner) PublishOperatorEvents(ctx context.Context) (hasMore bool, err error) {
	reader := r.store.NewReader(ctx)
	queued, err := reader.ListOperatorEvents(operatorEventBatchSize)
	if err != nil || len(queued) == 0 {
		return false, err
	}
	requests, err := r.buildOperatorRequests(reader, queued)
	if err != nil {
		return false, err
	}
	r.config.Committer.PublishRequests(requests...)
	for _, request := range requests {
		// A conflict means that an earlier step published the event before an alias changed.
		if _, isPublished := errors.AsType[*ingest.IDConflictError](request.Err); request.Err != nil && !isPublished {
			return false, request.Err
		}
	}
	return len(queued) == operatorEventBatchSize, r.store.RunTransaction(ctx, func(tx *store.Tx) error {
		tx.DeleteOperatorEvents(queued)
		return nil
	})
}

var nativeOperatorEventFormat = domain.OperatorEventFormat{
	IDPrefix: "oe_",
	TypesByCause: map[string]string{
		tidings.TypeDestinationCreated: tidings.TypeDestinationCreated, tidings.TypeDestinationUpdated: tidings.TypeDestinationUpdated,
		tidings.TypeDestinationDeleted: tidings.TypeDestinationDeleted, tidings.TypeDeliveryExhausted: tidings.TypeDeliveryExhausted,
	},
	EncodeData: func(_ string, details domain.OperatorEventDetails) ([]byte, error) {
		return json.Marshal(details.OperatorEventData)
	},
}

func (r *Runner) buildOperatorRequests(reader store.Reader, queued []store.OperatorEvent) (requests []*ingest.PublishRequest, err error) {
	operator, err := reader.GetTenant(tidings.OperatorTenant)
	if err != nil {
		return nil, err
	}
	destinations, err := reader.LoadTenantDestinations([]domain.TenantKey{operator.Key})
	if err != nil {
		return nil, err
	}
	for _, format := range append([]domain.OperatorEventFormat{nativeOperatorEventFormat}, r.config.OperatorEventFormats...) {
		profiles := r.config.Catalog.ListDerivedProfiles(format.BaseProfile)
		for _, change := range queued {
			event := newOperatorEvent(format, change)
			isSubscriber := func(d store.DestinationWithHealth) bool { return d.Destination.MatchesMetadata(&event.Event) }
			if event == nil || (format.BaseProfile != "" && !slices.Contains(profiles, change.TenantProfile)) || !slices.ContainsFunc(destinations, isSubscriber) {
				continue
			}
			details, err := loadOperatorEventDetails(reader, change)
			if err != nil {
				return nil, err
			}
			if event.Data, err = format.EncodeData(event.Type, details); err != nil {
				return nil, err
			}
			requests = append(requests, &ingest.PublishRequest{Events: []*ingest.PendingEvent{event}})
		}
	}
	return requests, nil
}

// newOperatorEvent returns the event for change without its data, or nil if format has none.
func newOperatorEvent(format domain.OperatorEventFormat, change store.OperatorEvent) *ingest.PendingEvent {
	eventType, hasType := format.TypesByCause[change.Type]
	// Events about the operator's own destinations could cause more of themselves.
	if !hasType || change.Data.Tenant == "" || change.Data.Tenant == tidings.OperatorTenant {
		return nil
	}
	// The id makes a repeated step publish nothing.
	return &ingest.PendingEvent{HasClientID: true, Tenant: tidings.OperatorTenant, ID: format.IDPrefix + strconv.FormatInt(int64(change.Seq), 36),
		Type: eventType, Class: domain.ClassAlert, OccurredAt: change.Seq.GetTime(),
		OrderingHash: domain.HashOrderingKey(change.Data.Tenant + "/" + change.Data.DestinationID)}
}

func loadOperatorEventDetails(reader store.Reader, change store.OperatorEvent) (domain.OperatorEventDetails, error) {
	details := domain.OperatorEventDetails{OperatorEventData: change.Data}
	if change.Type == domain.CauseDestinationDisabled {
		details.FailingSince = change.FailingSince
	}
	if change.Delivery.Event == 0 {
		return details, nil
	}
	details.DeliveryID = change.Delivery.FormatID()
	attempts, err := reader.ListAttempts(store.Delivery{Key: change.Delivery})
	for _, attempt := range attempts {
		// A failing delivery may have been attempted again since the event was queued.
		if change.Type != domain.CauseDeliveryFailing || !attempt.HasSucceeded() {
			details.LastAttempt = &tidings.AttemptSummary{Number: attempt.Number, StartedAt: attempt.StartedAt, Status: attempt.Status, Failure: attempt.Failure}
		}
	}
	return details, err
}
