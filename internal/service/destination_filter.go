package service

import (
	"context"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/store"
)

// A destinationFilter restricts the feed or the open conditions to the events that one destination receives.
type destinationFilter struct {
	reader            store.Reader
	destination       *domain.Destination
	matchSubscription func(*domain.Subscription, *domain.Event) (bool, error)
}

// loadDestinationFilter returns nil if destinationID is empty.
func (s *Service) loadDestinationFilter(ctx context.Context, reader store.Reader, tenant, destinationID string) (*destinationFilter, error) {
	if destinationID == "" {
		return nil, nil
	}
	stored, err := reader.GetDestination(tenant, destinationID)
	if err != nil {
		return nil, err
	}
	matchSubscription := func(subscription *domain.Subscription, event *domain.Event) (bool, error) {
		return s.matchSubscription(ctx, subscription, event)
	}
	return &destinationFilter{reader: reader, destination: stored.Destination, matchSubscription: matchSubscription}, nil
}

// shouldIncludeEvent reports whether the destination subscribes to event, or event closes a condition that was sent to it.
func (f *destinationFilter) shouldIncludeEvent(event *domain.Event, includesBaseline bool) (bool, error) {
	if isMatch, err := f.matchEvent(event, includesBaseline); isMatch || err != nil {
		return isMatch, err
	}
	if event.TransitionType != condition.Closed {
		return false, nil
	}
	return f.isConditionRecipient(event.OpenEventSeq)
}

// shouldIncludeCondition reports whether the destination subscribes to latestEvent, or its condition was sent to it.
func (f *destinationFilter) shouldIncludeCondition(latestEvent *domain.Event) (bool, error) {
	if isMatch, err := f.matchEvent(latestEvent, true); isMatch || err != nil {
		return isMatch, err
	}
	return f.isConditionRecipient(latestEvent.OpenEventSeq)
}

func (f *destinationFilter) matchEvent(event *domain.Event, includesBaseline bool) (bool, error) {
	subscription := f.destination.Subscription
	subscription.Baseline = subscription.Baseline || includesBaseline
	return f.matchSubscription(&subscription, event)
}

func (f *destinationFilter) isConditionRecipient(openEventSeq domain.Seq) (bool, error) {
	recipients, err := f.reader.LoadConditionRecipients([]domain.Seq{openEventSeq})
	return recipients[domain.DeliveryKey{Event: openEventSeq, Destination: f.destination.Key}], err
}
