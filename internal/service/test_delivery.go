package service

import (
	"context"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/delivery"
	"github.com/tidings/tidings/internal/store"
)

const (
	maxTestDeliveriesPerMinute = 30
	// testResultGracePeriod is the time allowed, after the attempt's timeout, for recording its result.
	testResultGracePeriod = 5 * time.Second
)

// A testDeliveryRecord is the stored idempotent response of TestDestination.
type testDeliveryRecord struct {
	DeliveryID string    `json:"deliveryId"`
	Deadline   time.Time `json:"endsBy"`
}

// TestDestination synchronously makes the only attempt of a test delivery, regardless of the destination's state.
func (s *Service) TestDestination(ctx context.Context, caller auth.Caller, id string, test tidings.Test) (tidings.Delivery, error) {
	var prepared *delivery.PreparedDestination // stays nil if the request repeats an idempotency key
	var job domain.Job
	record, err := runMutation(ctx, s, caller, mutation[testDeliveryRecord]{
		action:     "destination.test",
		target:     id,
		input:      test,
		permission: auth.SendDeliveries,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (_ testDeliveryRecord, err error) {
			job, err = s.insertTestDelivery(tx, caller.Tenant, id, test)
			if err != nil {
				return testDeliveryRecord{}, err
			}
			prepared = s.sender.PrepareDestination(job.Destination)
			if prepared.MissingCapability != "" {
				return testDeliveryRecord{}, domain.NewProblem(tidings.CodeUnavailable, "this node lacks the %s", prepared.MissingCapability)
			}
			deadline := s.GetTime().Add(prepared.GetTimeout() + testResultGracePeriod)
			return testDeliveryRecord{DeliveryID: job.GetDeliveryKey().FormatID(), Deadline: deadline}, nil
		},
	})
	if err != nil {
		return tidings.Delivery{}, err
	}
	// The delivery is committed, so its attempt is made and recorded even if the client disconnects.
	ctx = context.WithoutCancel(ctx)
	if prepared != nil {
		if err := s.sendTestDelivery(ctx, prepared, job); err != nil {
			return tidings.Delivery{}, err
		}
	}
	result, err := s.GetDelivery(ctx, caller, record.DeliveryID)
	if err == nil && result.AttemptCount == 0 && result.Reason == tidings.TestFailed && s.GetTime().Before(record.Deadline) {
		return tidings.Delivery{}, domain.NewProblem(tidings.CodeConflict, "the first request with this idempotency key is still in progress: try again shortly")
	}
	return result, err
}

func (s *Service) insertTestDelivery(tx *store.Tx, tenant, destinationID string, test tidings.Test) (domain.Job, error) {
	if err := s.store.CheckFreeSpace(); err != nil {
		return domain.Job{}, err
	}
	stored, err := tx.GetDestination(tenant, destinationID)
	if err != nil {
		return domain.Job{}, err
	}
	destination := stored.Destination
	destinationProfile, err := s.getStoredProfile(destination.Profile)
	if err != nil {
		return domain.Job{}, err
	}
	if err := checkKindStillAllowed(tx, destination); err != nil {
		return domain.Job{}, err
	}
	event := &domain.Event{Tenant: destination.Tenant, Type: destinationProfile.GetTestType(), Class: domain.ClassTest, OccurredAt: s.GetTime()}
	if test.EventType != "" {
		eventType, ok := s.catalog.GetEventType(test.EventType)
		if !ok || len(eventType.Example) == 0 {
			return domain.Job{}, domain.NewValidationError("eventType", "must be a type that has an example in the catalog")
		}
		event.Type, event.Data = eventType.Name, eventType.Example
	}
	if _, isAcquired := s.testDeliveryLimiter.tryAcquire(map[string]int{tenant: 1}, s.GetTime()); !isAcquired {
		return domain.Job{}, domain.NewProblem(tidings.CodeRateLimited, "a tenant may send %d test deliveries per minute: try again shortly", maxTestDeliveriesPerMinute)
	}
	if err := tx.InsertTestDelivery(event, destination); err != nil {
		return domain.Job{}, err
	}
	return domain.Job{Event: event, Destination: destination, Generation: event.Seq, AttemptNumber: 1, AttemptSinceReplay: 1}, nil
}

func (s *Service) sendTestDelivery(ctx context.Context, prepared *delivery.PreparedDestination, job domain.Job) error {
	result := &domain.Result{Job: job, Reason: prepared.RejectReason}
	if prepared.RejectReason == "" {
		result, _ = s.sender.SendAttempt(ctx, prepared, job)
		if result.State == tidings.Pending || result.Reason == tidings.RetriesExhausted {
			result.Reason = tidings.TestFailed
		}
	}
	return s.store.RunTransaction(ctx, func(tx *store.Tx) error {
		tx.LockTenants(job.Event.Tenant)
		return tx.RecordTestResult(result)
	})
}
