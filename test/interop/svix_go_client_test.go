package interop

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	svix "github.com/svix/svix-webhooks/go"

	"github.com/tidings/tidings/internal/testutil"
)

// A responseChecker is the transport of the Go SDK's clients. It keeps the last response, because the SDK does not notice a missing field.
type responseChecker struct {
	t        *testing.T
	lastBody []byte
}

func (c *responseChecker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.lastBody, err = io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(c.lastBody))
	return response, err
}

func (c *responseChecker) newClient(serverURL, token string) *svix.Svix {
	options := &svix.SvixOptions{ServerUrl: testutil.RequireValue(url.Parse(serverURL))(c.t), HTTPClient: &http.Client{Transport: c}, RetrySchedule: &[]time.Duration{}}
	return testutil.RequireValue(svix.New(token, options))(c.t)
}

// requireValid returns the result of an SDK call, whose response must have every field that the model T requires.
func (c *responseChecker) requireValid[T any](result *T, err error) *T {
	c.t.Helper()
	testutil.RequireNoError(c.t, err)
	c.assertRequiredFields(reflect.TypeFor[T](), c.lastBody)
	return result
}

// assertRequiredFields relies on the SDK's convention: a required field has no omitempty, and a nullable one is a pointer.
func (c *responseChecker) assertRequiredFields(model reflect.Type, value json.RawMessage) {
	c.t.Helper()
	switch {
	case model.Kind() == reflect.Slice:
		var items []json.RawMessage
		testutil.RequireNoError(c.t, json.Unmarshal(value, &items))
		for _, item := range items {
			c.assertRequiredFields(model.Elem(), item)
		}
	case model.Kind() == reflect.Struct && model != reflect.TypeFor[time.Time]():
		var members map[string]json.RawMessage
		testutil.RequireNoError(c.t, json.Unmarshal(value, &members))
		for field := range model.Fields() {
			name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
			if member := members[name]; member != nil && string(member) != "null" {
				c.assertRequiredFields(field.Type, member)
			} else if option == "" && field.Type.Kind() != reflect.Pointer {
				c.t.Errorf("%s lacks the required field %s: %s", model.Name(), name, value)
			}
		}
	}
}
