package svix

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/domain"
)

const maxChannelCount = 10

// A nameRule is one of Svix's patterns: ASCII letters, digits and allowedPunctuation.
type nameRule struct {
	maxLength          int
	allowedPunctuation string
}

var (
	identifierRule = nameRule{256, "-_."} // of uids and event types
	// channelRule is that of the hosted service, which includes the open-source server's, so that every imported channel is usable.
	channelRule = nameRule{128, "-_.:+"}
)

// A patchField distinguishes an absent field from null, which clears the setting.
type patchField[T any] struct {
	isPresent bool
	value     *T // nil for null
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (f *patchField[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	f.isPresent = true
	return json.UnmarshalDecode(decoder, &f.value)
}

// toChange returns the field as the service expects it: nil if it is absent, and the zero value for null.
func (f patchField[T]) toChange() *T {
	if f.isPresent && f.value == nil {
		return new(T)
	}
	return f.value
}

// clearIfAbsent makes an absent field clear its setting, as a create or a PUT does.
func (f *patchField[T]) clearIfAbsent() { f.isPresent = true }

// getValue returns the zero value if the field is absent or null.
func (f patchField[T]) getValue() (value T) {
	if f.value != nil {
		return *f.value
	}
	return value
}

// selectField returns current, unless it has no value and its deprecated synonym is present.
func selectField[T any](current, deprecated patchField[T]) patchField[T] {
	if current.value == nil && deprecated.isPresent {
		return deprecated
	}
	return current
}

// An unsupportedField is a field of Svix's hosted service that cannot be honoured. It accepts only null or an empty value.
type unsupportedField struct{}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (*unsupportedField) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err != nil || slices.Contains([]string{`null`, `""`, `[]`, `{}`}, string(value)) {
		return err
	}
	return domain.NewValidationError(strings.Join(slices.Collect(decoder.StackPointer().Tokens()), "."), unsupportedMessage)
}

const unsupportedMessage = "is unsupported: omit it"

func isValidName(name string, rule nameRule) bool {
	for _, c := range []byte(name) {
		isAlphanumeric := '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !isAlphanumeric && strings.IndexByte(rule.allowedPunctuation, c) < 0 {
			return false
		}
	}
	return name != "" && len(name) <= rule.maxLength
}

func validateName(location, name string, rule nameRule) error {
	if !isValidName(name, rule) {
		return newFieldError(location, "must be 1 to %d ASCII letters, digits and characters from %s", rule.maxLength, rule.allowedPunctuation)
	}
	return nil
}

// validateUID accepts nil. A uid cannot have the prefix of the resource's ids, because a path takes either.
func validateUID(location string, uid *string, idPrefix string) error {
	if uid == nil {
		return nil
	}
	if strings.HasPrefix(*uid, idPrefix) {
		return newFieldError(location, "must not start with %s, which is the prefix of ids", idPrefix)
	}
	return validateName(location, *uid, identifierRule)
}

// validateNameList accepts nil, but not an empty list.
func validateNameList(location string, names []string, maxCount int, rule nameRule) error {
	if names != nil && (len(names) == 0 || len(names) > maxCount) {
		return newFieldError(location, "must have 1 to %d items, or be null", maxCount)
	}
	for i, name := range names {
		if !isValidName(name, rule) {
			return validateName(fmt.Sprintf("%s[%d]", location, i), name, rule)
		}
	}
	return nil
}

// validateRange accepts nil.
func validateRange(location string, value *int, minimum, maximum int) error {
	if value != nil && (*value < minimum || *value > maximum) {
		return newFieldError(location, "must be between %d and %d", minimum, maximum)
	}
	return nil
}

// rateFields are the input fields of a rate limit. RateLimit is the deprecated name.
type rateFields struct {
	ThrottleRate patchField[int] `json:"throttleRate"`
	RateLimit    patchField[int] `json:"rateLimit"`
}

// toRateChange returns nil if both fields are absent. Location is that of the object that has them.
func (f rateFields) toRateChange(location string) (*float64, error) {
	if err := validateRange(location+".throttleRate", f.ThrottleRate.value, 1, math.MaxUint16); err != nil {
		return nil, err
	}
	if err := validateRange(location+".rateLimit", f.RateLimit.value, 1, math.MaxUint16); err != nil {
		return nil, err
	}
	if rate := selectField(f.ThrottleRate, f.RateLimit); rate.isPresent {
		return new(float64(rate.getValue())), nil
	}
	return nil, nil
}

// rateOut is a rate limit under its current and its deprecated name.
type rateOut struct {
	ThrottleRate *int `json:"throttleRate"`
	RateLimit    *int `json:"rateLimit"`
}

// toRateOut rounds a limit that was set through the native API to Svix's range.
func toRateOut(rateLimit float64) rateOut {
	if rateLimit == 0 {
		return rateOut{}
	}
	rate := int(min(math.Ceil(rateLimit), math.MaxUint16))
	return rateOut{&rate, &rate}
}

// nullIfEmpty returns nil, which is encoded as null, for "".
func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// nullIfNoItems returns nil, which is encoded as null, for an empty list.
func nullIfNoItems(items []string) *[]string {
	if len(items) == 0 {
		return nil
	}
	return &items
}
