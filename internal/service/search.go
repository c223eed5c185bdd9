package service

import (
	"context"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

const maxEventMatches = 25

// A Match is a resource that has the id that was searched for.
type Match struct {
	ResourceType string // "delivery", "event", "destination" or "tenant"
	Tenant       string
	ID           string
	Description  string // the event type, or the description of a destination
}

// FindByID returns every resource with the given id that the caller may access.
// It searches destinations if the caller has a tenant, and tenants otherwise.
func (s *Service) FindByID(ctx context.Context, caller auth.Caller, id string) ([]Match, error) {
	if err := caller.RequirePermission(auth.ReadDeliveries); err != nil {
		return nil, err
	}
	if validateRequiredText("id", id) != nil {
		return nil, nil //nolint:nilerr // no resource can have this id
	}
	reader := s.newReader(ctx, caller)
	matches, err := findEventMatches(reader, caller, id)
	if err != nil {
		return nil, err
	}
	for _, findMatch := range []func(store.Reader, auth.Caller, string) (Match, error){
		findDeliveryMatch, findSvixAttemptMatch, findSvixEventIDMatch, findDestinationOrTenantMatch,
	} {
		match, err := findMatch(reader, caller, id)
		if isNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		matches = append(matches, match)
	}
	return matches, nil
}

func findEventMatches(reader store.Reader, caller auth.Caller, id string) ([]Match, error) {
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return nil, err
	}
	seqs, err := reader.FindEventSeqs(tenant.Key, id)
	if err != nil {
		return nil, err
	}
	return loadEventMatches(reader, caller, seqs)
}

// loadEventMatches returns those of the first maxEventMatches of seqs that the caller may read.
func loadEventMatches(reader store.Reader, caller auth.Caller, seqs []domain.Seq) (matches []Match, err error) {
	isVisible := selectRecordVisibility(caller)
	for _, seq := range seqs[:min(len(seqs), maxEventMatches)] {
		event, err := reader.GetEventBySeq(seq)
		if store.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if isVisible(event) {
			matches = append(matches, Match{ResourceType: "event", Tenant: event.Tenant, ID: event.ID, Description: event.Type})
		}
	}
	return matches, nil
}

func findDeliveryMatch(reader store.Reader, caller auth.Caller, id string) (Match, error) {
	stored, err := getAuthorizedDelivery(reader, caller, id)
	return Match{ResourceType: "delivery", Tenant: stored.Tenant, ID: stored.ID, Description: stored.EventType}, err
}

// findDestinationOrTenantMatch takes an id or an alias.
func findDestinationOrTenantMatch(reader store.Reader, caller auth.Caller, reference string) (Match, error) {
	if caller.Tenant == "" {
		name, err := reader.ResolveTenantName(reference)
		return Match{ResourceType: "tenant", Tenant: name, ID: name}, err
	}
	id, err := reader.ResolveDestinationID(caller.Tenant, reference)
	if err != nil {
		return Match{}, err
	}
	stored, err := reader.GetDestination(caller.Tenant, id)
	if err != nil {
		return Match{}, err
	}
	return Match{ResourceType: "destination", Tenant: caller.Tenant, ID: id, Description: stored.Destination.Description}, nil
}
