package service

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
)

const (
	maxEventTypePatterns = 200
	maxInFlightLimit     = 1024
	minRateLimit         = 0.001
	maxRateLimit         = 100_000
	maxAttemptTimeout    = 2 * time.Minute
	maxRetryCount        = 100
	maxRetryDelay        = 30 * 24 * time.Hour
)

// applyDestinationChange validates change and applies it to destination, which is empty if it is being created.
// After an error, destination is partially modified and must be discarded.
func (s *Service) applyDestinationChange(caller auth.Caller, destination *domain.Destination, change tidings.DestinationChange) error {
	if destination.Credentials.URL == "" && change.URL == nil {
		return domain.NewValidationError("url", "is required")
	}
	if err := authorizeOperatorFields(caller, destination, change); err != nil {
		return err
	}
	previousProfile, _ := s.catalog.GetProfile(destination.Profile)
	if change.Profile != nil {
		if err := s.validateProfileName(*change.Profile); err != nil {
			return err
		}
		destination.Profile = *change.Profile
	}
	currentProfile, err := s.getStoredProfile(destination.Profile)
	if err != nil {
		return err
	}
	destination.IsCorrupt = false
	assignIfPresent(&destination.Alias, change.Alias)
	if err := aliasRule.validateOptional("alias", destination.Alias); err != nil {
		return err
	}
	if err := applyState(destination, change.State); err != nil {
		return err
	}
	if err := applySubscription(&destination.Subscription, change); err != nil {
		return err
	}
	if err := applyOptions(&destination.Options, change); err != nil {
		return err
	}
	if err := s.applyTemplate(destination, currentProfile, change.Template); err != nil {
		return err
	}
	previousCredentials := destination.Credentials
	if err := s.applyURLAndAuth(destination, change); err != nil {
		return err
	}
	if err := applyHeaders(&destination.Credentials, currentProfile, change.Headers); err != nil {
		return err
	}
	if err := s.applySigningSecret(destination, previousProfile, currentProfile, change.SigningSecret); err != nil || caller.IsAdmin() {
		return err
	}
	isReadable := s.areCredentialsReadable(destination)
	if isReadable && (previousProfile == nil || !previousProfile.Secret.IsReadable) {
		if err := requireRestatedSecrets(previousCredentials, destination.Credentials, change); err != nil {
			return err
		}
	}
	// The operator's backend may read these header values, so another origin reveals nothing to it.
	mayKeepHeaders := isReadable && caller.HasPermission(auth.ReadSecrets) && caller.HasPermission(auth.AccessAllTenants)
	return requireRestatedCredentials(s.sinks.GetDescriptor(destination.Kind), previousCredentials, destination.Credentials, change, mayKeepHeaders)
}

// authorizeOperatorFields lets a customer resubmit the current value of an operator-only field, but not change it.
func authorizeOperatorFields(caller auth.Caller, destination *domain.Destination, change tidings.DestinationChange) error {
	var field string
	switch {
	case caller.HasPermission(auth.OverrideDestinationLimits):
		return nil
	case change.Profile != nil && *change.Profile != destination.Profile:
		field = "profile"
	case change.Timeout != nil && *change.Timeout != destination.Timeout:
		field = "timeout"
	case change.Retry != nil && !reflect.DeepEqual(convertZeroToNil(change.Retry), destination.Retry):
		field = "retry"
	case change.MaxInFlight != nil && *change.MaxInFlight > max(destination.MaxInFlight, domain.DefaultMaxInFlight):
		field = "maxInFlight"
	default:
		return nil
	}
	return domain.NewFieldProblem(tidings.CodeForbidden, field, "only the operator may set this")
}

// convertZeroToNil returns nil if *value is the zero value, which in a change means that the setting is cleared.
func convertZeroToNil[T any](value *T) *T {
	if reflect.ValueOf(value).Elem().IsZero() {
		return nil
	}
	return value
}

func assignIfPresent[T any](target, value *T) {
	if value != nil {
		*target = *value
	}
}

func (s *Service) validateProfileName(name string) error {
	if _, ok := s.catalog.GetProfile(name); ok {
		return nil
	}
	var validNames []string
	for _, candidate := range s.catalog.ListProfiles() {
		validNames = append(validNames, candidate.Name)
	}
	return validateEnum("profile", name, validNames...)
}

func applyState(destination *domain.Destination, state *tidings.DestinationState) error {
	if state == nil || *state == destination.State {
		return nil
	}
	destination.State, destination.DisabledReason = *state, ""
	if *state == tidings.Disabled {
		destination.DisabledReason = tidings.DisabledByRequest
	}
	return validateEnum("state", *state, tidings.Active, tidings.Paused, tidings.Disabled)
}

func applySubscription(subscription *domain.Subscription, change tidings.DestinationChange) (err error) {
	assignIfPresent(&subscription.EventTypes, change.EventTypes)
	assignIfPresent(&subscription.Channels, change.Channels)
	assignIfPresent(&subscription.Baseline, change.Baseline)
	if len(subscription.EventTypes) > maxEventTypePatterns {
		return domain.NewValidationError("eventTypes", "must be at most %d: use patterns such as order.*", maxEventTypePatterns)
	}
	for i, pattern := range subscription.EventTypes {
		if pattern != "*" && !catalog.IsTypeName(strings.TrimSuffix(pattern, ".*")) {
			return domain.NewValidationError(fmt.Sprintf("eventTypes[%d]", i), "must be a type such as order.created, or a pattern such as order.*")
		}
	}
	if err := validateChannels(subscription.Channels); err != nil {
		return err
	}
	if change.Filter != nil {
		subscription.Filter, err = compileFilter(change.Filter)
	}
	return err
}

func applyOptions(options *domain.Options, change tidings.DestinationChange) error {
	assignIfPresent(&options.Description, change.Description)
	assignIfPresent(&options.Metadata, change.Metadata)
	assignIfPresent(&options.Ordered, change.Ordered)
	assignIfPresent(&options.RateLimit, change.RateLimit)
	assignIfPresent(&options.MaxInFlight, change.MaxInFlight)
	assignIfPresent(&options.Timeout, change.Timeout)
	if change.Retry != nil {
		options.Retry = convertZeroToNil(change.Retry)
	}
	if err := validateRateLimit(options.RateLimit); err != nil {
		return err
	}
	isDelayOutOfRange := func(delay tidings.Duration) bool { return delay < 0 || time.Duration(delay) > maxRetryDelay }
	switch {
	case options.MaxInFlight < 0 || options.MaxInFlight > maxInFlightLimit:
		return domain.NewValidationError("maxInFlight", "must be between 1 and %d, or 0 for the default", maxInFlightLimit)
	case options.Timeout < 0 || time.Duration(options.Timeout) > maxAttemptTimeout:
		return domain.NewValidationError("timeout", "must be at most %s, or 0s for the profile's timeout", tidings.Duration(maxAttemptTimeout))
	case options.Retry != nil && (len(options.Retry.Delays) > maxRetryCount || slices.ContainsFunc(options.Retry.Delays, isDelayOutOfRange)):
		return domain.NewValidationError("retry.delays", "must be at most %d delays, each between 0s and %s", maxRetryCount, tidings.Duration(maxRetryDelay))
	}
	if err := validateMetadata(options.Metadata); err != nil {
		return err
	}
	return validateText("description", options.Description)
}
