package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/platform/rawjson"
)

const (
	maxTextBytes    = 1024
	maxSubjectCount = 100
)

func validateOptionalTypeName(name string) error {
	if name != "" && !catalog.IsTypeName(name) {
		return domain.NewValidationError("type", "must be %s", catalog.TypeNameRule)
	}
	return nil
}

// validateText accepts a single line of text, which can be empty.
func validateText(field, text string) error {
	if len(text) > maxTextBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return domain.NewValidationError(field, "must be at most %d bytes of text, with no line breaks or control characters", maxTextBytes)
	}
	return nil
}

func validateRequiredText(field, text string) error {
	if text == "" {
		return domain.NewValidationError(field, "must not be empty")
	}
	return validateText(field, text)
}

func validateEnum[T ~string](field string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return domain.NewValidationError(field, "must be one of %s", strings.Trim(fmt.Sprint(allowed), "[]"))
}

func validateOptionalEnum[T ~string](field string, value T, allowed ...T) error {
	if value == "" {
		return nil
	}
	return validateEnum(field, value, allowed...)
}

func validateClassification(value tidings.Classification) error {
	return validateOptionalEnum("classification", value, tidings.Live, tidings.Baseline)
}

// validateTime accepts the zero time, which means that field was omitted.
func validateTime(field string, value time.Time) error {
	if year := value.UTC().Year(); !value.IsZero() && (year < 1000 || year > 9000) {
		return domain.NewValidationError(field, "must be between the years 1000 and 9000")
	}
	return nil
}

// validateOccurredAt is validateTime for a time that must not be in the future, allowing for clock skew.
func (s *Service) validateOccurredAt(occurredAt time.Time) error {
	if occurredAt.IsZero() {
		return nil
	}
	if now := s.GetTime(); occurredAt.After(now.Add(condition.MaxClockSkew)) {
		return domain.NewValidationError("occurredAt", "must be at most %g minutes after the server's time, %s: check the publisher's clock and time zone",
			condition.MaxClockSkew.Minutes(), now.UTC().Format(time.RFC3339))
	}
	return validateTime("occurredAt", occurredAt)
}

// truncateToMicrosecond returns value in UTC with the precision of the database, so that it is the same before and after it is stored.
func truncateToMicrosecond(value time.Time) time.Time { return value.Truncate(time.Microsecond).UTC() }

// validateData checks the size, type and depth of data, which must be valid JSON.
func (s *Service) validateData(data []byte) error {
	switch {
	case len(data) > s.Limits.MaxEventBytes:
		return domain.NewFieldProblem(tidings.CodeTooLarge, "data", "is %d bytes, and the limit is %d: send a link to large content", len(data), s.Limits.MaxEventBytes)
	case !rawjson.IsObjectOrArray(data):
		return domain.NewValidationError("data", "must be a JSON object or array, such as {}")
	case rawjson.ExceedsDepth(data, s.Limits.MaxDepth):
		return domain.NewValidationError("data", "is nested more than %d deep", s.Limits.MaxDepth)
	}
	return nil
}

// validateConditionData is validateData for a report or a close, whose members are merged with others.
func (s *Service) validateConditionData(data []byte) error {
	if len(data) == 0 || data[0] != '{' {
		return domain.NewValidationError("data", "must be a JSON object, such as {}, because the events of a condition merge its members")
	}
	return s.validateData(data)
}

// validateSchema accepts any data if typeName is not in the catalog.
func (s *Service) validateSchema(tenant, typeName string, data []byte) error {
	eventType, ok := s.catalog.GetEventType(typeName)
	if !ok {
		return nil
	}
	var err error
	if waitErr := s.committer.RunTenantWork(context.Background(), tenant, len(data), func() { err = eventType.ValidateData(data) }); waitErr != nil {
		return waitErr
	}
	if violation, ok := errors.AsType[*catalog.Violation](err); ok {
		return domain.NewFieldProblem(tidings.CodeSchemaViolation, strings.TrimSuffix("data."+violation.Path, "."),
			"%s (by the schema of %s)", violation.Message, typeName)
	}
	return err
}

// hashSubjects validates and hashes subjects. The result is nil only if subjects is, because omitted and empty differ in a report.
func (s *Service) hashSubjects(subjects []string) ([][]byte, error) {
	if subjects == nil {
		return nil, nil
	}
	if len(subjects) > maxSubjectCount {
		return nil, domain.NewValidationError("subjects", "must be at most %d", maxSubjectCount)
	}
	hashes := make([][]byte, len(subjects))
	for i, subject := range subjects {
		if err := validateRequiredText(fmt.Sprintf("subjects[%d]", i), subject); err != nil {
			return nil, err
		}
		hashes[i] = s.store.HashSubject(subject)
	}
	return hashes, nil
}
