package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
)

// These are the conformance tests of the broker kinds. test/interop has those that need a broker.

// A brokerExample builds valid configs of one kind.
type brokerExample struct {
	tlsURLFormat, plaintextURLFormat string // take a host
	fields                           map[string]string
}

var brokerExamples = map[tidings.Kind]brokerExample{
	tidings.Kafka:    {"kafka+tls://%s", "kafka://%s", map[string]string{"topic": "orders", "username": "user", "password": "CANARY"}},
	tidings.NATS:     {"tls://%s", "nats://%s", map[string]string{"subject": "orders", "token": "CANARY"}},
	tidings.RabbitMQ: {"amqps://%s/a%%2Fb", "amqp://%s", map[string]string{"queue": "orders", "username": "user", "password": "CANARY"}},
	tidings.SQS:      {"https://%s/1/orders", "http://%s/1/orders", map[string]string{"accessKeyId": "id", "secretAccessKey": "CANARY"}},
	tidings.S3:       {"https://%s", "http://%s", map[string]string{"bucket": "orders", "accessKeyId": "id", "secretAccessKey": "CANARY"}},
}

func (e brokerExample) buildConfig(urlFormat, host string) sink.Config {
	return sink.Config{URL: fmt.Sprintf(urlFormat, host), Fields: maps.Clone(e.fields)}
}

func runOnEachBrokerDriver(t *testing.T, test func(*testing.T, sink.Driver, brokerExample)) {
	for _, driver := range newLoopbackRegistry(t) {
		if descriptor := driver.GetDescriptor(); descriptor.IsBroker {
			t.Run(string(descriptor.Kind), func(t *testing.T) { test(t, driver, brokerExamples[descriptor.Kind]) })
		}
	}
}

func assertFieldError(t *testing.T, driver sink.Driver, config sink.Config, expectedField string, isUnsafe bool) {
	t.Helper()
	_, validateErr := driver.ValidateConfig(config)
	_, openErr := driver.OpenSink(config)
	for _, err := range []error{validateErr, openErr} {
		actual, ok := errors.AsType[*egress.FieldError](err)
		if !ok || actual.Field != expectedField || actual.IsUnsafe != isUnsafe || strings.Contains(actual.Message, "CANARY") {
			t.Errorf("URL %s: err=%#v, expected a FieldError for %s with isUnsafe=%v and no secret", config.URL, err, expectedField, isUnsafe)
		}
	}
}

func TestListDestinationKinds_Fields_AreConsistent(t *testing.T) {
	isSecretByName := map[string]bool{}
	for _, descriptor := range ListDestinationKinds() {
		testutil.AssertEqual(t, descriptor.Label+" has fields", len(descriptor.Fields) > 0, descriptor.IsBroker)
		for _, field := range descriptor.Fields {
			if expected, isShared := isSecretByName[field.Name]; isShared {
				testutil.AssertEqual(t, field.Name+" is secret", field.IsSecret, expected)
			}
			isSecretByName[field.Name] = field.IsSecret
		}
	}
}

func TestValidateConfig_BrokerKind_NormalizesOrNamesInvalidField(t *testing.T) {
	runOnEachBrokerDriver(t, func(t *testing.T, driver sink.Driver, e brokerExample) {
		config := e.buildConfig(" "+e.tlsURLFormat+"\n", "Broker.Example:01234")
		normalized := testutil.RequireValue(driver.ValidateConfig(config))(t)
		testutil.AssertEqual(t, "URL", strings.TrimSuffix(normalized.URL, "/"), fmt.Sprintf(e.tlsURLFormat, "broker.example:1234"))
		testutil.AssertEqual(t, "after a second validation", fmt.Sprint(testutil.RequireValue(driver.ValidateConfig(normalized))(t)), fmt.Sprint(normalized))

		assertFieldError(t, driver, e.buildConfig(e.tlsURLFormat, "10.0.0.1"), "url", true)
		assertFieldError(t, driver, e.buildConfig(e.plaintextURLFormat, "192.0.2.1"), "url", true)
		assertFieldError(t, driver, e.buildConfig(e.tlsURLFormat, "broker.example:0"), "url", false)
		assertFieldError(t, driver, e.buildConfig(e.tlsURLFormat+"?key=CANARY", "broker.example"), "url", false)
		config.Auth = &tidings.Auth{Type: tidings.AuthBearer, Token: "CANARY"}
		assertFieldError(t, driver, config, "auth.type", false)
		for name := range e.fields {
			config := e.buildConfig(e.tlsURLFormat, "broker.example")
			config.Fields[name] = "CANARY\r\nline"
			assertFieldError(t, driver, config, "config."+name, false)
		}
	})
}

func TestValidateConfig_InvalidBrokerField_NamesIt(t *testing.T) {
	registry := newLoopbackRegistry(t)
	for _, test := range []struct {
		kind        tidings.Kind
		name, value string
	}{
		{tidings.Kafka, "topic", ""}, {tidings.Kafka, "topic", "a b"}, {tidings.Kafka, "saslMechanism", "gssapi"}, {tidings.Kafka, "password", ""},
		{tidings.NATS, "subject", "orders.*"}, {tidings.NATS, "subject", "$JS.API.STREAM.DELETE.a"}, {tidings.NATS, "credentials", "/etc/user.creds"},
		{tidings.RabbitMQ, "queue", ""}, {tidings.RabbitMQ, "exchange", strings.Repeat("x", 256)},
		{tidings.SQS, "secretAccessKey", ""}, {tidings.SQS, "region", "a/b"}, {tidings.SQS, "unknown", "value"},
		{tidings.S3, "bucket", "a/b"}, {tidings.S3, "prefix", "../other-bucket"},
	} {
		driver, _ := registry.GetDriver(test.kind)
		config := brokerExamples[test.kind].buildConfig(brokerExamples[test.kind].tlsURLFormat, "broker.example")
		config.Fields[test.name] = test.value
		assertFieldError(t, driver, config, "config."+test.name, false)
	}
}

// startSilentServer returns the address of a loopback server that accepts connections and never writes.
func startSilentServer(t *testing.T) string {
	listener := testutil.RequireValue(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { conn.Close() })
		}
	}()
	return listener.Addr().String()
}

func TestSendMessage_BrokerConfirmsNothing_DoesNotSucceed(t *testing.T) {
	runOnEachBrokerDriver(t, func(t *testing.T, driver sink.Driver, e brokerExample) {
		sendMessage := func(config sink.Config, timeout time.Duration) sink.Result {
			message := newSinkMessage(t, driver)
			message.Timeout = timeout
			return openValidatedSink(t, driver, config).SendMessage(t.Context(), message)
		}
		testutil.AssertEqual(t, "failure for a private address", sendMessage(e.buildConfig(e.tlsURLFormat, "private.example"), time.Minute).Failure, tidings.FailureBlocked)
		testutil.AssertEqual(t, "outcome for a silent server", sendMessage(e.buildConfig(e.plaintextURLFormat, startSilentServer(t)), 50*time.Millisecond).Outcome, domain.OutcomeTimedOut)
		if !strings.HasPrefix(e.plaintextURLFormat, "http") {
			return
		}
		for _, status := range []int{http.StatusOK, http.StatusTemporaryRedirect, http.StatusForbidden} {
			url := startReceiver(t, func(w http.ResponseWriter, _ *http.Request, _ []byte) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
				_, _ = io.WriteString(w, map[tidings.Kind]string{tidings.SQS: `{"__type":"a#Echo","Message":"CANARY"}`,
					tidings.S3: "<Error><Code>Echo</Code><Message>CANARY</Message></Error>"}[driver.GetDescriptor().Kind])
			})
			actual := sendMessage(e.buildConfig(e.plaintextURLFormat, strings.Split(url, "/")[2]), time.Minute)
			testutil.AssertEqual(t, "outcome", actual.Outcome, domain.OutcomeRetryable)
			testutil.AssertEqual(t, "error", actual.Error, fmt.Sprintf("the service responded with status %d: Echo: %s", status, tidings.Masked))
		}
	})
}
