package service

import (
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
	"github.com/tidings/tidings/internal/store"
)

// findSvixAttemptMatch returns the delivery of the attempt that has a Svix id.
func findSvixAttemptMatch(reader store.Reader, caller auth.Caller, id string) (Match, error) {
	if attempt, isValid := svixid.ParseAttemptID(id); isValid {
		statuses, err := reader.LoadDeliveryStatuses([]domain.Seq{attempt.Event})
		if err != nil {
			return Match{}, err
		}
		for key := range statuses {
			if attempt.BelongsToDelivery(key) {
				return findDeliveryMatch(reader, caller, key.FormatID())
			}
		}
	}
	return Match{}, domain.NewNotFoundError("attempt")
}

// findSvixEventIDMatch returns the event of the caller's tenant that was published with a Svix eventId.
func findSvixEventIDMatch(reader store.Reader, caller auth.Caller, eventID string) (Match, error) {
	if caller.Tenant != "" {
		matches, err := findEventMatches(reader, caller, svixid.DeriveMessageID(caller.Tenant, eventID))
		if err != nil {
			return Match{}, err
		}
		if len(matches) > 0 {
			return matches[0], nil
		}
	}
	return Match{}, domain.NewNotFoundError("event")
}
