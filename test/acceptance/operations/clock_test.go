package operations

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const year = 365 * 24 * time.Hour

// A steppedServer runs on SQLite, with a system clock whose wall time the test can set.
type steppedServer struct {
	*st.Server
	t          *testing.T
	wallOffset atomic.Int64
}

func startSteppedServer(t *testing.T) *steppedServer {
	t.Parallel()
	s := &steppedServer{t: t}
	s.Server = st.StartServer(t, func(c *server.Config) {
		getTime := c.Now
		c.Now = func() time.Time { return testutil.StepWallClock(getTime(), time.Duration(s.wallOffset.Load())) }
		c.IsClockTrustedAtStart = false
	})
	return s
}

// runUntilLogged calls action, and waits until the log has one more line that contains message.
func (s *steppedServer) runUntilLogged(message string, action func()) {
	count := strings.Count(s.GetLog(), message)
	action()
	testutil.WaitUntil(s.t, "the log has: "+message, func() bool { return strings.Count(s.GetLog(), message) > count })
}

func (s *steppedServer) stepClock(step time.Duration) {
	s.runUntilLogged("the system clock stepped", func() { s.wallOffset.Add(int64(step)) })
}

func (s *steppedServer) confirmStep(duration time.Duration) {
	s.runUntilLogged("adopted the system clock", func() { s.AdvanceClock(duration) })
}

// restartWithStep steps the clock between two runs, and calls whileWaiting once the start waits for a correction.
func (s *steppedServer) restartWithStep(step time.Duration, whileWaiting func()) {
	s.StopGracefully()
	s.wallOffset.Add(int64(step))
	started := make(chan struct{})
	s.runUntilLogged("waiting in case it is corrected", func() {
		go func() {
			defer close(started)
			s.StartStoppedServer()
		}()
	})
	whileWaiting()
	<-started
}

func (s *steppedServer) pruneAndCountEvents() int {
	testutil.RequireValue(s.Maintenance.PruneEvents(s.t.Context()))(s.t)
	return len(testutil.CollectAll(s.t, s.Client.For("acme").EventRecords(s.t.Context(), tidings.EventQuery{})))
}

func (s *steppedServer) assertNewEventHasRealTime() {
	s.t.Helper()
	acme := s.Client.For("acme")
	record := testutil.RequireValue(acme.EventRecord(s.t.Context(), st.PublishEvent(s.t, acme, tidings.Event{})))(s.t)
	if time.Since(record.AcceptedAt).Abs() > time.Hour || time.Since(record.OccurredAt).Abs() > time.Hour {
		s.t.Errorf("acceptedAt=%s, occurredAt=%s, expected about %s", record.AcceptedAt, record.OccurredAt, time.Now())
	}
}

func TestSystemClock_BriefStep_PrunesAndMisdatesNothing(t *testing.T) {
	s := startSteppedServer(t)
	s.assertNewEventHasRealTime()
	s.stepClock(year)
	s.AdvanceClock(3 * time.Second)
	s.assertNewEventHasRealTime()
	testutil.AssertEqual(t, "event count", s.pruneAndCountEvents(), 2)
	s.wallOffset.Store(0)
	s.assertNewEventHasRealTime()
}

func TestSystemClock_BriefStepAtStart_PrunesAndMisdatesNothing(t *testing.T) {
	s := startSteppedServer(t)
	s.assertNewEventHasRealTime()
	s.restartWithStep(year, func() { s.wallOffset.Store(0) })
	s.assertNewEventHasRealTime()
	testutil.AssertEqual(t, "event count", s.pruneAndCountEvents(), 2)
}

func TestSystemClock_CorrectedAfterStart_PrunesNothing(t *testing.T) {
	s := startSteppedServer(t)
	s.assertNewEventHasRealTime()
	s.restartWithStep(year, func() { s.AdvanceClock(10 * time.Second) })
	testutil.AssertEqual(t, "event count", s.pruneAndCountEvents(), 1)
	s.runUntilLogged("adopted the system clock", func() { s.wallOffset.Store(0) })
	s.assertNewEventHasRealTime()
}

func TestSystemClock_PermanentStepForward_IsAdoptedBeforePruning(t *testing.T) {
	s := startSteppedServer(t)
	s.assertNewEventHasRealTime()
	s.stepClock(year)
	s.confirmStep(10 * time.Minute)
	testutil.AssertEqual(t, "server time is a year ahead", time.Until(s.Store.GetTime()) > year, true)
	testutil.AssertEqual(t, "event count after the adoption", s.pruneAndCountEvents(), 1)
	s.AdvanceClock(2 * time.Hour)
	testutil.WaitUntil(t, "the event is pruned", func() bool { return s.pruneAndCountEvents() == 0 })
}

func TestSystemClock_StepBack_StallsNoRetryOrReminder(t *testing.T) {
	for name, stepBack := range map[string]func(*steppedServer){
		"unconfirmed":   func(s *steppedServer) { s.stepClock(-year) },
		"while running": func(s *steppedServer) { s.stepClock(-time.Hour); s.confirmStep(10 * time.Second) },
		"between runs":  func(s *steppedServer) { s.restartWithStep(-year, func() { s.AdvanceClock(10 * time.Second) }) },
	} {
		t.Run(name, func(t *testing.T) {
			s := startSteppedServer(t)
			st.WithCatalog(t, "conditions: {outage: {remind: 5m, open: {type: outage.began}, close: {type: outage.ended}}}")(&s.Config)
			s.RestartServer()
			acme := s.Client.For("acme")
			_, receiver := st.CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: st.NewRetrySchedule(5 * time.Minute), RateLimit: new(1.0)})
			receiver.SetStatus(http.StatusInternalServerError)
			testutil.RequireValue(acme.Report(t.Context(), "outage", "k", tidings.Report{Data: []byte(`{}`)}))(t)
			st.WaitForDelivery(t, acme, tidings.DeliveryQuery{}, 1)
			receiver.SetStatus(http.StatusOK)

			stepBack(s)
			s.AdvanceClock(7 * time.Minute)
			testutil.WaitUntil(t, "the retry and the reminder arrive", func() bool { return len(receiver.ListRequests()) == 3 })
		})
	}
}
