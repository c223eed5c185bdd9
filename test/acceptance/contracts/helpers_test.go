// Package contracts checks on real deliveries that each profile conforms to its contract.
package contracts

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // these tests are I/O-bound; the command line still overrides this
	os.Exit(pgtest.RunTests(m))
}

var (
	publishedProfiles = []string{"mosaic", "foreshock", "mosaicdeck"}
	uuidPattern       = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
)

// A customer is a tenant with one destination.
type customer struct {
	*tidings.Client
	tidings.Destination
	receiver *st.Receiver
	t        *testing.T
}

// newCustomer names the tenant after its profile.
func newCustomer(t *testing.T, s *st.Server, profile string) *customer {
	t.Helper()
	testutil.RequireValue(s.Client.SetTenant(t.Context(), profile, tidings.TenantChange{Profile: &profile}))(t)
	c := &customer{Client: s.Client.For(profile), t: t}
	c.Destination, c.receiver = st.CreateReceiverDestination(t, c.Client, tidings.DestinationChange{})
	return c
}

func (c *customer) publishEvent(event tidings.Event) string {
	c.t.Helper()
	return st.PublishEvent(c.t, c.Client, event)
}

// deliverEvent publishes an event and returns its request.
func (c *customer) deliverEvent() st.Request {
	c.t.Helper()
	c.publishEvent(tidings.Event{})
	return c.receiver.WaitForRequest()
}

func (c *customer) waitForAttempts(event string, attemptCount int) tidings.Delivery {
	c.t.Helper()
	return st.WaitForDelivery(c.t, c.Client, tidings.DeliveryQuery{Event: event, Destination: c.ID}, attemptCount)
}

func (c *customer) waitForFailure(event string) tidings.Delivery {
	c.t.Helper()
	return st.WaitForDelivery(c.t, c.Client, tidings.DeliveryQuery{Event: event, Destination: c.ID, State: tidings.Failed}, 0)
}

func (c *customer) applyChange(change tidings.DestinationChange) tidings.Destination {
	c.t.Helper()
	return testutil.RequireValue(c.ChangeDestination(c.t.Context(), c.ID, change))(c.t)
}

func (c *customer) getDestination() tidings.Destination {
	c.t.Helper()
	return testutil.RequireValue(c.Client.Destination(c.t.Context(), c.ID))(c.t)
}

func (c *customer) sendTestDelivery(test tidings.Test) tidings.Delivery {
	c.t.Helper()
	return testutil.RequireValue(c.TestDestination(c.t.Context(), c.ID, test))(c.t)
}

func (c *customer) rotateSigningSecret(rotation tidings.Rotation) tidings.Secret {
	c.t.Helper()
	return testutil.RequireValue(c.RotateSecret(c.t.Context(), c.ID, rotation))(c.t)
}

// assertSigned returns r, and fails the test unless r is signed with the destination's initial secret.
func (c *customer) assertSigned(r st.Request) st.Request {
	c.t.Helper()
	if !hasValidSignature(c.Profile, r, c.SigningSecret+c.PublicKey) {
		c.t.Errorf("profile=%s: signature does not verify: headers=%v body=%s", c.Profile, r.Header, r.Body)
	}
	return r
}

// advanceClockTo advances the clock, and publishes an event to wake the dispatcher.
func advanceClockTo(t *testing.T, s *st.Server, targetTime time.Time) {
	t.Helper()
	s.AdvanceClock(max(0, targetTime.Sub(s.Service.GetTime())))
	st.PublishEvent(t, s.Client.For("unrelated"), tidings.Event{})
}

// getRetryDelay returns the time from the end of the last attempt to the next attempt.
func getRetryDelay(d tidings.Delivery) time.Duration {
	last := d.Attempts[len(d.Attempts)-1]
	return d.NextAttemptAt.Sub(last.StartedAt.Add(time.Duration(last.DurationMs) * time.Millisecond))
}

func assertProblem(t *testing.T, err error, status int, code tidings.Code, field string) {
	t.Helper()
	if p, ok := errors.AsType[*tidings.Problem](err); !ok || p.Status != status || p.Code != code || p.Field != field {
		t.Errorf("err=%#v, expected status=%d code=%s field=%q", err, status, code, field)
	}
}

// getJSONString returns the string at a dotted path, or "".
func getJSONString(t *testing.T, body []byte, path string) (value string) {
	t.Helper()
	for name := range strings.SplitSeq(path, ".") {
		var members map[string]jsontext.Value
		testutil.RequireNoError(t, json.Unmarshal(body, &members))
		body = members[name]
		if body == nil {
			return ""
		}
	}
	testutil.RequireNoError(t, json.Unmarshal(body, &value))
	return value
}

// formatHeaderNames lists each header name once per value, except Content-Length, which the transport adds.
func formatHeaderNames(r st.Request) string {
	var names []string
	for name, values := range r.Header {
		if name != "Content-Length" {
			names = append(names, slices.Repeat([]string{strings.ToLower(name)}, len(values))...)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
