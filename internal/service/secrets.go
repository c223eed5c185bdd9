package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

const (
	maxSecretOverlap   = 30 * 24 * time.Hour
	maxPreviousSecrets = 4
)

// applySigningSecret ensures that a signed destination has a secret that is valid for currentProfile:
// the submitted one, else the stored one, else a new one.
func (s *Service) applySigningSecret(destination *domain.Destination, previousProfile, currentProfile *profile.Profile, submitted *string) error {
	if !s.sinks.GetDescriptor(destination.Kind).IsSigned {
		if submitted != nil {
			return domain.NewValidationError("signingSecret", "is only for webhooks: %s messages are not signed", destination.Kind)
		}
		return nil
	}
	credentials := &destination.Credentials
	isMasked := submitted != nil && *submitted == tidings.Masked
	switch {
	case isMasked && credentials.Secret == "":
		return newNoStoredValueError("signingSecret")
	case submitted != nil && !isMasked:
		if err := validateSigningSecret(currentProfile, *submitted); err != nil {
			return err
		}
		if *submitted != credentials.Secret {
			credentials.Secret, credentials.PreviousSecrets = *submitted, nil
		}
	case !isSecretCompatible(credentials.Secret, previousProfile, currentProfile):
		credentials.Secret, credentials.PreviousSecrets = currentProfile.NewSecret(), nil
	default:
		credentials.PreviousSecrets = slices.DeleteFunc(slices.Clone(credentials.PreviousSecrets), func(previous domain.PreviousSecret) bool {
			return currentProfile.Overlap == 0 || !isSecretCompatible(previous.Secret, previousProfile, currentProfile)
		})
	}
	return nil
}

func validateSigningSecret(signingProfile *profile.Profile, secret string) error {
	if err := validateVisibleText("signingSecret", secret); err != nil {
		return err
	}
	if _, err := signingProfile.ParseSecret(secret); err != nil {
		return domain.NewValidationError("signingSecret", "%s", err)
	}
	return nil
}

// isSecretCompatible reports whether secret stays valid after a change from previousProfile to currentProfile.
// A private key, which the receiver does not have, cannot become a shared secret, nor the reverse.
func isSecretCompatible(secret string, previousProfile, currentProfile *profile.Profile) bool {
	_, err := currentProfile.ParseSecret(secret)
	return err == nil && previousProfile != nil && previousProfile.UsesKeyPair() == currentProfile.UsesKeyPair()
}

// RotateSecret replaces the signing secret of a destination.
func (s *Service) RotateSecret(ctx context.Context, caller auth.Caller, id string, rotation tidings.Rotation) (tidings.Secret, error) {
	var key domain.DestinationKey
	return runMutation(ctx, s, caller, mutation[tidings.Secret]{
		action:      "destination.rotate_secret",
		target:      id,
		input:       rotation,
		permission:  auth.ManageDestinations,
		tenantRule:  auth.TenantRequired,
		locks:       newTenantScope(caller.Tenant),
		secretOwner: &key,
		apply: func(tx *store.Tx) (tidings.Secret, error) {
			stored, err := tx.GetDestination(caller.Tenant, id)
			if err != nil {
				return tidings.Secret{}, err
			}
			destination := stored.Destination
			if err := s.applyRotation(destination, rotation); err != nil {
				return tidings.Secret{}, err
			}
			key = destination.Key
			tx.ClearSecretResponses(key)
			return s.toAPISecret(destination), tx.SaveDestination(destination)
		},
	})
}

func (s *Service) applyRotation(destination *domain.Destination, rotation tidings.Rotation) error {
	signingProfile, err := s.getStoredProfile(destination.Profile)
	if err != nil {
		return err
	}
	overlap := signingProfile.Overlap
	assignIfPresent(&overlap, (*time.Duration)(rotation.Overlap))
	switch {
	case !s.sinks.GetDescriptor(destination.Kind).IsSigned:
		return domain.NewValidationError("kind", "%s messages are not signed: to replace the credential, change the url", destination.Kind)
	case destination.IsCorrupt:
		return domain.NewProblem(tidings.CodeConflict, "the stored destination is corrupt: set its url again first")
	case overlap != 0 && signingProfile.Overlap == 0:
		return domain.NewValidationError("overlap", "must be omitted: the profile %s rotates without an overlap", signingProfile.Name)
	case overlap < 0 || overlap > maxSecretOverlap:
		return domain.NewValidationError("overlap", "must be between 0s and %s", tidings.Duration(maxSecretOverlap))
	}
	newSecret := cmp.Or(rotation.SigningSecret, signingProfile.NewSecret())
	if err := validateSigningSecret(signingProfile, newSecret); err != nil {
		return err
	}
	previous := *destination
	rotateCredentials(&destination.Credentials, signingProfile, newSecret, s.GetTime(), overlap)
	destination.TrackRequestChanges(previous)
	return nil
}

func rotateCredentials(credentials *domain.Credentials, signingProfile *profile.Profile, newSecret string, now time.Time, overlap time.Duration) {
	overlapEnd := now.Add(overlap)
	credentials.PreviousSecrets = append([]domain.PreviousSecret{{Secret: credentials.Secret, ExpiresAt: overlapEnd}}, credentials.PreviousSecrets...)
	// Older secrets expire by overlapEnd too, so that a rotation with no overlap revokes every leaked secret.
	for i, previous := range credentials.PreviousSecrets {
		if previous.ExpiresAt.After(overlapEnd) {
			credentials.PreviousSecrets[i].ExpiresAt = overlapEnd
		}
	}
	// A catalog change can make a secret invalid for its profile. Removing it here repairs the destination.
	validSecrets := slices.DeleteFunc(credentials.ListUnexpiredSecrets(now), func(previous domain.PreviousSecret) bool {
		return previous.Secret == newSecret || !isSecretCompatible(previous.Secret, signingProfile, signingProfile)
	})
	credentials.Secret = newSecret
	credentials.PreviousSecrets = validSecrets[:min(len(validSecrets), maxPreviousSecrets)]
}

// IsSecretReplacedByProfile reports whether changing the profile of a destination to profileName would generate a new signing secret.
func (s *Service) IsSecretReplacedByProfile(ctx context.Context, caller auth.Caller, id, profileName string) (bool, error) {
	if err := caller.AuthorizeOperation(auth.ManageDestinations, auth.TenantRequired); err != nil {
		return false, err
	}
	stored, err := s.newReader(ctx, caller).GetDestination(caller.Tenant, id)
	if err != nil {
		return false, err
	}
	destination := stored.Destination
	previousProfile, _ := s.catalog.GetProfile(destination.Profile)
	newProfile, isKnown := s.catalog.GetProfile(profileName)
	return isKnown && s.sinks.GetDescriptor(destination.Kind).IsSigned && !isSecretCompatible(destination.Credentials.Secret, previousProfile, newProfile), nil
}
