package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

// These are the conformance tests that the driver of every HTTP kind must pass. Those of the broker kinds are in drivers_broker_test.go.

const (
	secretURLPath     = "/hooks/CANARY"
	driverMaxURLBytes = 200
)

// newLoopbackRegistry returns drivers that make no DNS query and dial only loopback, even if the address guard has a bug.
func newLoopbackRegistry(t *testing.T) sink.Registry {
	client := egress.New(egress.Config{
		AllowedNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		URLLimit:        driverMaxURLBytes,
		ResolveHost: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if !strings.HasPrefix(address, "127.0.0.1:") {
				t.Errorf("dialled %s, expected a loopback address", address)
				return nil, errors.New("address is not loopback")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	})
	t.Cleanup(client.Close)
	brokerPool := sink.NewBrokerPool()
	t.Cleanup(brokerPool.Close)
	return newSinkRegistry(client, brokerPool, testutil.RequireValue(catalog.LoadCatalog(""))(t))
}

func runOnEachDriver(t *testing.T, test func(*testing.T, sink.Driver)) {
	for _, driver := range newLoopbackRegistry(t) {
		if descriptor := driver.GetDescriptor(); !descriptor.IsBroker {
			t.Run(string(descriptor.Kind), func(t *testing.T) { test(t, driver) })
		}
	}
}

func openValidatedSink(t *testing.T, driver sink.Driver, config sink.Config) sink.Sink {
	t.Helper()
	return testutil.RequireValue(driver.OpenSink(testutil.RequireValue(driver.ValidateConfig(config))(t)))(t)
}

func newSinkMessage(t *testing.T, driver sink.Driver) *sink.Message {
	standard, _ := profile.GetBuiltin("standard")
	event := &domain.Event{Type: "order.paid", Data: []byte(`{"summary":"Order 1 is paid"}`)}
	message := &sink.Message{
		Job:       &domain.Job{Event: event, Destination: &domain.Destination{ID: "destination"}, AttemptNumber: 1},
		Profile:   standard,
		StartedAt: time.Now(),
		Timeout:   testutil.DefaultTimeout,
	}
	if driver.GetDescriptor().IsSigned {
		message.SigningKeys = []profile.Key{testutil.RequireValue(standard.ParseSecret(standard.NewSecret()))(t)}
	}
	return message
}

// startReceiver starts a loopback server that passes the request body to handler, and returns its URL.
func startReceiver(t *testing.T, handler func(w http.ResponseWriter, r *http.Request, body []byte)) string {
	return egresstest.NewServer(t, nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handler(w, r, body)
	})).URL + secretURLPath
}

func TestNewSinkRegistry_BuiltinDrivers_HaveDocumentedDescriptors(t *testing.T) {
	registry := newLoopbackRegistry(t)
	testutil.AssertEqual(t, "kinds", fmt.Sprint(registry.ListKinds()), "[webhook slack discord kafka nats rabbitmq sqs s3]")
	testutil.AssertEqual(t, "default kinds", fmt.Sprint(registry.ListDefaultKinds()), "[webhook slack discord]")
	for _, expected := range []sink.Descriptor{
		{Kind: tidings.Webhook, IsAllowedByDefault: true, IsSigned: true},
		{Kind: tidings.Slack, IsAllowedByDefault: true, IsURLSecret: true, OrdersConditionEvents: true, DefaultRateLimit: 1},
		{Kind: tidings.Discord, IsAllowedByDefault: true, IsURLSecret: true, OrdersConditionEvents: true, DefaultRateLimit: 0.5},
	} {
		actual := registry.GetDescriptor(expected.Kind)
		actual.Label, actual.URLHelp = "", ""
		testutil.AssertEqual(t, "descriptor", fmt.Sprintf("%+v", actual), fmt.Sprintf("%+v", expected))
	}
}

func TestValidateConfig_ValidURL_IsIdempotent(t *testing.T) {
	runOnEachDriver(t, func(t *testing.T, driver sink.Driver) {
		normalized := testutil.RequireValue(driver.ValidateConfig(sink.Config{URL: " HTTPS://Hook.Example:443/a/../b?c=d e\n"}))(t)
		testutil.AssertEqual(t, normalized.URL+" is normalized", strings.HasPrefix(normalized.URL, "https://hook.example/b?c=d%20e"), true)
		testutil.AssertEqual(t, "URL after a second validation", testutil.RequireValue(driver.ValidateConfig(normalized))(t).URL, normalized.URL)
	})
}

func TestValidateConfigAndOpenSink_InvalidConfig_ReturnFieldErrorWithoutSecret(t *testing.T) {
	const validURL, privateURL = "https://hook.example" + secretURLPath, "https://10.0.0.1" + secretURLPath
	runOnEachDriver(t, func(t *testing.T, driver sink.Driver) {
		for _, test := range []struct {
			config        sink.Config
			expectedField string
			isUnsafe      bool
		}{
			{sink.Config{URL: secretURLPath}, "url", false},
			{sink.Config{URL: validURL + strings.Repeat("x", driverMaxURLBytes)}, "url", false},
			{sink.Config{URL: privateURL}, "url", true},
			{sink.Config{URL: validURL, Auth: &tidings.Auth{Type: tidings.AuthBearer, Token: "Bearer CANARY"}}, "auth.token", false},
			{sink.Config{URL: validURL, Auth: &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: privateURL, ClientID: "id", ClientSecret: "CANARY"}}, "auth.tokenUrl", true},
		} {
			_, validateErr := driver.ValidateConfig(test.config)
			_, openErr := driver.OpenSink(test.config)
			for _, err := range []error{validateErr, openErr} {
				actual, ok := errors.AsType[*egress.FieldError](err)
				if !ok || actual.Field != test.expectedField || actual.IsUnsafe != test.isUnsafe || strings.Contains(actual.Message, "CANARY") {
					t.Errorf("err=%#v, expected a FieldError for %s with isUnsafe=%v and no secret", err, test.expectedField, test.isUnsafe)
				}
			}
		}
	})
}

func TestSendMessage_AuthAndCustomHeaders_SendsRenderedRequestWithCredentials(t *testing.T) {
	runOnEachDriver(t, func(t *testing.T, driver sink.Driver) {
		received := make(chan sink.Request, 1)
		opened := openValidatedSink(t, driver, sink.Config{
			URL: startReceiver(t, func(_ http.ResponseWriter, r *http.Request, body []byte) {
				received <- sink.Request{Header: r.Header, Body: body}
			}),
			Auth:    &tidings.Auth{Type: tidings.AuthBearer, Token: "token"},
			Headers: map[string]string{"X-Team": "billing"},
		})
		message := newSinkMessage(t, driver)
		if result := opened.SendMessage(t.Context(), message); result.Outcome != domain.OutcomeSucceeded {
			t.Fatalf("result=%+v, expected OutcomeSucceeded", result)
		}
		actual, rendered := <-received, opened.RenderRequest(message)
		testutil.AssertEqual(t, "body", string(actual.Body), string(rendered.Body))
		testutil.AssertEqual(t, "body contains the event data", strings.Contains(string(actual.Body), "Order 1 is paid"), true)
		for name, values := range rendered.Header {
			testutil.AssertEqual(t, name, actual.Header.Get(name), values[0])
		}
		testutil.AssertEqual(t, "custom header", actual.Header.Get("X-Team"), "billing")
		testutil.AssertEqual(t, "is signed", actual.Header.Get("Webhook-Signature") != "", driver.GetDescriptor().IsSigned)
		testutil.AssertEqual(t, "sent Authorization", actual.Header.Get("Authorization"), "Bearer token")
		testutil.AssertEqual(t, "rendered Authorization", rendered.Header.Get("Authorization"), "")
	})
}

func TestSendMessage_ErrorStatus_ReturnsOutcomeAndRedactsSecretURL(t *testing.T) {
	runOnEachDriver(t, func(t *testing.T, driver sink.Driver) {
		for _, test := range []struct {
			status             int
			expectedOutcome    domain.Outcome
			expectedRetryAfter time.Duration
		}{
			{http.StatusFound, domain.OutcomeRetryable, 0},
			{http.StatusGone, domain.OutcomeDestinationGone, 0},
			{http.StatusTooManyRequests, domain.OutcomeRetryable, 7 * time.Second},
			{http.StatusInternalServerError, domain.OutcomeRetryable, 0},
		} {
			url := startReceiver(t, func(w http.ResponseWriter, r *http.Request, _ []byte) {
				w.Header().Set("Retry-After", "7")
				w.Header().Set("Location", r.URL.Path)
				http.Error(w, r.URL.Path, test.status)
			})
			actual := openValidatedSink(t, driver, sink.Config{URL: url}).SendMessage(t.Context(), newSinkMessage(t, driver))
			label := fmt.Sprintf("status %d: ", test.status)
			testutil.AssertEqual(t, label+"Status", actual.Status, test.status)
			testutil.AssertEqual(t, label+"Outcome", actual.Outcome, test.expectedOutcome)
			testutil.AssertEqual(t, label+"RetryAfter", actual.RetryAfter, test.expectedRetryAfter)
			testutil.AssertEqual(t, label+"has Location", actual.Location != "", test.status == http.StatusFound)
			testutil.AssertEqual(t, label+"URL is redacted", !strings.Contains(string(actual.Response)+actual.Location, "CANARY"), driver.GetDescriptor().IsURLSecret)
		}
	})
}

func TestSendMessage_NoResponse_ReturnsOutcomeAndFailure(t *testing.T) {
	runOnEachDriver(t, func(t *testing.T, driver sink.Driver) {
		blockingURL := startReceiver(t, func(_ http.ResponseWriter, r *http.Request, _ []byte) { <-r.Context().Done() })
		abortingURL := startReceiver(t, func(http.ResponseWriter, *http.Request, []byte) { panic(http.ErrAbortHandler) })
		cancelledCtx, cancel := context.WithCancel(t.Context())
		cancel()
		for _, test := range []struct {
			ctx             context.Context
			url             string
			timeout         time.Duration
			expectedOutcome domain.Outcome
			expectedFailure tidings.Failure
		}{
			{t.Context(), blockingURL, 50 * time.Millisecond, domain.OutcomeTimedOut, tidings.FailureTimeout},
			{cancelledCtx, blockingURL, testutil.DefaultTimeout, domain.OutcomeInterrupted, tidings.FailureInterrupted},
			{t.Context(), abortingURL, testutil.DefaultTimeout, domain.OutcomeUnreachable, tidings.FailureConnection},
			{t.Context(), "https://private.example" + secretURLPath, testutil.DefaultTimeout, domain.OutcomeUnreachable, tidings.FailureBlocked},
		} {
			message := newSinkMessage(t, driver)
			message.Timeout = test.timeout
			actual := openValidatedSink(t, driver, sink.Config{URL: test.url}).SendMessage(test.ctx, message)
			if actual.Outcome != test.expectedOutcome || actual.Failure != test.expectedFailure || actual.Error == "" || strings.Contains(actual.Error, "CANARY") {
				t.Errorf("result=%+v, expected Outcome=%d, Failure=%s and an Error with no secret", actual, test.expectedOutcome, test.expectedFailure)
			}
		}
	})
}
