package service

import (
	"context"
	"maps"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// RevealSecret returns a destination's signing secret, if its profile allows that, or the public key of its key pair.
func (s *Service) RevealSecret(ctx context.Context, caller auth.Caller, id string) (tidings.Secret, error) {
	if err := caller.AuthorizeOperation(auth.ReadSecrets, auth.TenantRequired); err != nil {
		return tidings.Secret{}, err
	}
	stored, err := s.newReader(ctx, caller).GetDestination(caller.Tenant, id)
	if err != nil {
		return tidings.Secret{}, err
	}
	secret := s.toAPISecret(stored.Destination)
	switch {
	case secret.SigningSecret == "" && secret.PublicKey == "":
		return tidings.Secret{}, domain.NewNotFoundError("signing secret")
	case secret.SigningSecret != "" && !s.areCredentialsReadable(stored.Destination):
		return tidings.Secret{}, domain.NewProblem(tidings.CodeForbidden,
			"the profile %s shows a secret only once: rotate the secret to get a new one", stored.Destination.Profile)
	}
	return secret, nil
}

func (s *Service) areCredentialsReadable(destination *domain.Destination) bool {
	destinationProfile, ok := s.catalog.GetProfile(destination.Profile)
	return ok && destinationProfile.Secret.IsReadable && s.sinks.GetDescriptor(destination.Kind).IsSigned
}

// RevealHeaders returns a destination's custom headers. The values are masked unless its profile and the caller's role allow reading secrets.
func (s *Service) RevealHeaders(ctx context.Context, caller auth.Caller, id string) (map[string]string, error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return nil, err
	}
	stored, err := s.newReader(ctx, caller).GetDestination(caller.Tenant, id)
	if err != nil {
		return nil, err
	}
	if !caller.HasPermission(auth.ReadSecrets) || !s.areCredentialsReadable(stored.Destination) {
		return maskHeaders(stored.Destination.Credentials.Headers), nil
	}
	return stored.Destination.Credentials.Headers, nil
}

// MergeHeaders atomically sets the custom headers in updates, and removes those whose value is nil. Names are case-insensitive.
func (s *Service) MergeHeaders(ctx context.Context, caller auth.Caller, id string, updates map[string]*string) error {
	_, err := runMutation(ctx, s, caller, mutation[tidings.Destination]{
		action:     "destination.update",
		target:     id,
		input:      tidings.DestinationChange{Headers: new(map[string]string)}, // names the field in the audit log
		permission: auth.ManageDestinations,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (tidings.Destination, error) {
			stored, err := tx.GetDestination(caller.Tenant, id)
			if err != nil {
				return tidings.Destination{}, err
			}
			headers := map[string]string{}
			maps.Copy(headers, stored.Destination.Credentials.Headers)
			for name := range updates {
				maps.DeleteFunc(headers, func(storedName, _ string) bool { return strings.EqualFold(storedName, name) })
			}
			for name, value := range updates {
				if value != nil {
					headers[name] = *value
				}
			}
			return s.saveDestinationChange(tx, caller, stored, tidings.DestinationChange{Headers: &headers})
		},
	})
	return err
}
