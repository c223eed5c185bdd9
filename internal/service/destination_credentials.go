package service

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/platform/invisible"
	"github.com/tidings/tidings/internal/sink"
)

const (
	maxHeaderCount = 32
	maxHeaderBytes = 16 << 10
)

// applyURLAndAuth also applies the config. It skips validation if none of them changes and the destination is not active, so that one with an unsafe URL can be paused.
func (s *Service) applyURLAndAuth(destination *domain.Destination, change tidings.DestinationChange) error {
	if change.URL == nil && change.Auth == nil && change.Config == nil && destination.State != tidings.Active {
		return nil
	}
	driver, ok := s.sinks.GetDriver(destination.Kind)
	if !ok {
		return domain.NewProblem(tidings.CodeUnavailable, "this node has no driver for the destination kind %q", destination.Kind)
	}
	credentials := &destination.Credentials
	if change.URL != nil {
		submittedURL := invisible.TrimText(*change.URL)
		if err := validateVisibleText("url", submittedURL); err != nil {
			return err
		}
		credentials.URL = submittedURL
	}
	if err := applyConfig(driver.GetDescriptor(), credentials, change.Config); err != nil {
		return err
	}
	// Auth is validated separately, so that errors in the URL take precedence over its errors.
	if _, err := driver.ValidateConfig(sink.Config{URL: credentials.URL, Fields: credentials.Config}); err != nil {
		return convertConfigError(err)
	}
	if change.Auth != nil {
		if err := validateVisibleAuth(*change.Auth); err != nil {
			return err
		}
		unmasked, err := unmaskAuth(*change.Auth, credentials.Auth)
		if err != nil {
			return err
		}
		credentials.Auth = convertZeroToNil(&unmasked)
	}
	normalized, err := driver.ValidateConfig(sink.Config{URL: credentials.URL, Auth: credentials.Auth, Fields: credentials.Config})
	if err != nil {
		return convertConfigError(err)
	}
	credentials.Auth, credentials.Config = normalized.Auth, normalized.Fields
	if change.URL != nil {
		credentials.URL = normalized.URL
	}
	return nil
}

// unmaskAuth returns submitted with each tidings.Masked replaced by the value in stored, which can be nil.
func unmaskAuth(submitted tidings.Auth, stored *tidings.Auth) (tidings.Auth, error) {
	for _, field := range domain.AuthFields {
		value := field.GetPointer(&submitted)
		if !field.IsSecret || *value != tidings.Masked {
			continue
		}
		if stored == nil || *field.GetPointer(stored) == "" {
			return tidings.Auth{}, newNoStoredValueError("auth." + field.Name)
		}
		*value = *field.GetPointer(stored)
	}
	return submitted, nil
}

// newNoStoredValueError rejects tidings.Masked in a field that has no stored value.
func newNoStoredValueError(field string) error {
	return domain.NewValidationError(field, "has no stored value to keep: specify the unmasked value")
}

func convertConfigError(err error) error {
	fieldErr, ok := errors.AsType[*egress.FieldError](err)
	switch {
	case !ok:
		return err
	case fieldErr.IsUnsafe:
		return domain.NewFieldProblem(tidings.CodeUnsafeURL, fieldErr.Field, "%s", fieldErr.Message)
	default:
		return domain.NewValidationError(fieldErr.Field, "%s", fieldErr.Message)
	}
}

// applyHeaders validates unchanged headers too, because a new profile or auth type may reserve one of them.
func applyHeaders(credentials *domain.Credentials, currentProfile *profile.Profile, submitted *map[string]string) error {
	storedValues := map[string]string{}
	for name, value := range credentials.Headers {
		storedValues[http.CanonicalHeaderKey(name)] = value
	}
	assignIfPresent(&credentials.Headers, submitted)
	setsAuthorization := credentials.SetsAuthorizationHeader()
	if setsAuthorization && currentProfile.OwnsHeader("Authorization") {
		return domain.NewValidationError("auth.type", "needs the Authorization header, which the profile %s sets", currentProfile.Name)
	}
	headers, isSeen, totalBytes := map[string]string{}, map[string]bool{}, 0
	for _, name := range slices.Sorted(maps.Keys(credentials.Headers)) {
		value, canonicalName, field := credentials.Headers[name], http.CanonicalHeaderKey(name), fmt.Sprintf("headers.%.64s", name)
		if err := validateVisibleText(field, value); err != nil && submitted != nil {
			return err
		}
		if err := egress.CheckHeader(name, value); err != nil {
			return domain.NewValidationError(field, "%s", err)
		}
		storedValue, isStored := storedValues[canonicalName]
		switch {
		case value == "":
			return domain.NewValidationError(field, "has no value: to remove a header, omit it")
		case currentProfile.OwnsHeader(name):
			return domain.NewValidationError(field, "is set by the profile %s", currentProfile.Name)
		case canonicalName == "Authorization" && setsAuthorization:
			return domain.NewValidationError(field, "is set by auth: use one or the other")
		case isSeen[canonicalName]:
			return domain.NewValidationError(field, "is given twice: header names are case-insensitive")
		case value == tidings.Masked && !isStored:
			return newNoStoredValueError(field)
		case value == tidings.Masked:
			value = storedValue
		}
		headers[name] = value
		isSeen[canonicalName] = true
		totalBytes += len(name) + len(value)
	}
	if len(headers) > maxHeaderCount || totalBytes > maxHeaderBytes {
		return domain.NewValidationError("headers", "must be at most %d headers and %d bytes in total", maxHeaderCount, maxHeaderBytes)
	}
	credentials.Headers = headers
	return nil
}
