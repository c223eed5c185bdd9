// Package email_test tests alert email against a running server and a real SMTP server.
package email_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/internal/testutil/smtptest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

const (
	customerAddress = "dev@acme.example"
	operatorAddress = "ops@example.com"
	rejectedAddress = "nobody@unknown.example"
)

type fixture struct {
	t      *testing.T
	server *st.Server
	smtp   *smtptest.Server
}

func runOnEachDatabase(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		smtp := smtptest.StartServer(t, `--smtp-allowed-recipients=@(acme\.example|example\.com)$`)
		test(t, fixture{t, st.StartServer(t, st.WithDatabase(url), func(c *server.Config) {
			c.Keys.SMTPURL, c.PublicURL, c.Console.BrandName = "smtp://"+smtp.Address+"?tls=none", "https://webhooks.example.com", "Shop"
			c.Email = server.EmailSettings{EmailFrom: "alerts@example.com", EmailOperator: []string{operatorAddress}}
		}), smtp})
	})
}

func (f fixture) setAlertEmails(tenant string, addresses ...string) {
	testutil.RequireValue(f.server.Client.SetTenant(f.t.Context(), tenant, tidings.TenantChange{AlertEmails: &addresses}))(f.t)
}

func (f fixture) createDisabledDestination(tenant string) string {
	destination, _ := st.CreateReceiverDestination(f.t, f.server.Client.For(tenant), tidings.DestinationChange{})
	f.setDestinationState(tenant, destination.ID, tidings.Disabled)
	return destination.ID
}

func (f fixture) setDestinationState(tenant, id string, state tidings.DestinationState) {
	testutil.RequireValue(f.server.Client.For(tenant).ChangeDestination(f.t.Context(), id, tidings.DestinationChange{State: &state}))(f.t)
}

// runJobsAfter advances the clock, and runs the steps that the scheduler also runs concurrently.
func (f fixture) runJobsAfter(delay time.Duration) {
	f.server.AdvanceClock(delay)
	testutil.RequireValue(f.server.Maintenance.ReconcileAlerts(f.t.Context()))(f.t)
	testutil.RequireValue(f.server.AlertEmail.EnqueueEmails(f.t.Context()))(f.t)
}

func (f fixture) countQueuedEmails() int {
	return testutil.RequireValue(f.server.Store.NewReader(f.t.Context()).CountQueuedEmails())(f.t)
}

// drainQueue sends from every node at once, until the queue is empty.
func (f fixture) drainQueue(otherNodes ...*st.Server) {
	testutil.WaitUntil(f.t, "the email queue is empty", func() bool {
		nodes, errs := slices.Concat(otherNodes, []*st.Server{f.server}), make(chan error)
		for _, node := range nodes {
			go func() {
				_, err := node.AlertEmail.SendDueEmail(f.t.Context())
				errs <- err
			}()
		}
		for range nodes {
			testutil.RequireNoError(f.t, <-errs)
		}
		return f.countQueuedEmails() == 0
	})
}

func (f fixture) assertSubjects(recipient string, expected ...string) []smtptest.Message {
	f.t.Helper()
	messages := f.smtp.ListMessages(recipient)
	var actual []string
	for _, message := range messages {
		actual = append(actual, strings.TrimPrefix(message.Subject, "[Shop] "))
	}
	if fmt.Sprintf("%q", actual) != fmt.Sprintf("%q", expected) {
		f.t.Fatalf("subjects for %s: %q, expected %q", recipient, actual, expected)
	}
	return messages
}

func (f fixture) waitForMetric(line string) {
	f.t.Helper()
	testutil.WaitUntil(f.t, "the metrics contain "+line, func() bool { return strings.Contains(f.server.SendRequest("GET /metrics", "").Body, line+"\n") })
}

func TestAlertEmail_SMTPOutageAndRestart_SendsEachMessageOnceInOrder(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f fixture) {
		f.smtp.StopProcess()
		f.setAlertEmails("acme", customerAddress)
		acme := f.server.Client.For("acme")
		destination, receiver := st.CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: st.NewRetrySchedule()})
		receiver.SetStatus(500)
		for range 20 {
			st.PublishEvent(t, acme, tidings.Event{})
		}
		st.WaitForEmptyQueue(t, acme)
		otherID := f.createDisabledDestination("other")
		f.runJobsAfter(time.Minute)
		f.runJobsAfter(2 * time.Minute)
		f.waitForMetric(`tidings_emails_total{outcome="deferred"} 2`) // through the scheduler

		receiver.SetStatus(200)
		testutil.RequireValue(acme.StartReplay(t.Context(), tidings.ReplayRange{Since: time.Unix(1, 0)}))(t)
		testutil.WaitUntil(t, "acme has no open alert", func() bool {
			f.runJobsAfter(0)
			return len(testutil.RequireValue(acme.Conditions(t.Context(), tidings.ConditionQuery{}))(t).Data) == 0
		})
		f.runJobsAfter(0)
		f.runJobsAfter(15 * time.Minute)
		f.waitForMetric("tidings_emails_queued 4")

		f.server.StopGracefully()
		f.smtp.StartStoppedProcess()
		f.server.AdvanceClock(15 * time.Minute)
		f.server.StartStoppedServer()
		var otherNodes []*st.Server
		if f.server.Store.IsMultiNode() {
			otherNodes = append(otherNodes, f.server.StartNode())
		}
		f.runJobsAfter(0)
		f.drainQueue(otherNodes...)

		alert := f.assertSubjects(customerAddress, "2 new webhook alerts", "2 webhook alerts are resolved")[0]
		testutil.AssertEqual(t, "sender", alert.From.String(), `"Shop" <alerts@example.com>`)
		for _, body := range []string{alert.Text, alert.HTML} {
			for text, isExpected := range map[string]bool{destination.ID: true, " is failing": true, " has dead letters": true,
				"https://webhooks.example.com/destinations?tenant=acme": true, otherID: false, receiver.URL: false, "/sign-in/": false} {
				testutil.AssertEqual(t, "the customer's message contains "+text, strings.Contains(body, text), isExpected)
			}
		}
		resolution := f.assertSubjects(operatorAddress, "3 new webhook alerts", "2 webhook alerts are resolved")[1]
		if !strings.Contains(resolution.Text, otherID+" of other is disabled") {
			t.Errorf("expected the alert that is still open in:\n%s", resolution.Text)
		}
	})
}

func TestAlertEmail_UndeliverableMessages_AreDiscardedAndCounted(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f fixture) {
		f.smtp.StopProcess()
		f.setAlertEmails("acme", customerAddress, customerAddress, rejectedAddress, "removed@acme.example")
		f.setAlertEmails("deleted", "deleted@acme.example")
		id := f.createDisabledDestination("acme")
		f.createDisabledDestination("deleted")
		f.runJobsAfter(0)
		f.runJobsAfter(2 * time.Minute)
		testutil.AssertEqual(t, "queued email count", f.countQueuedEmails(), 5)
		f.setAlertEmails("acme", customerAddress, rejectedAddress)
		testutil.RequireNoError(t, f.server.Client.DeleteTenant(t.Context(), "deleted"))
		f.runJobsAfter(0)

		f.smtp.StartStoppedProcess()
		f.server.AdvanceClock(5 * time.Minute)
		f.drainQueue()
		f.assertSubjects(customerAddress, "Webhook destination "+id+" is disabled")
		f.assertSubjects("removed@acme.example")
		f.assertSubjects("deleted@acme.example")
		for outcome, count := range map[string]int{"sent": 2, "rejected": 1, "cancelled": 1} {
			f.waitForMetric(fmt.Sprintf(`tidings_emails_total{outcome=%q} %d`, outcome, count))
		}

		f.smtp.StopProcess()
		f.runJobsAfter(time.Hour) // tells the operator that the deleted tenant's alert is resolved
		f.server.AdvanceClock(73 * time.Hour)
		f.waitForMetric(`tidings_emails_total{outcome="expired"} 1`)
	})
}
