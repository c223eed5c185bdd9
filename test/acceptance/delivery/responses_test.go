package delivery

import (
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestRetry_StandardSchedule_UsesEveryDelayThenFails(t *testing.T) {
	schedule := []time.Duration{5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour,
		10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour}
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
		receiver.SetStatus(http.StatusInternalServerError)
		id := servertest.PublishEvent(t, client, tidings.Event{})
		for i, delay := range schedule {
			delivery := waitForDeliveryState(t, client, id, tidings.Pending, i+1)
			attempt, request := delivery.Attempts[i], receiver.WaitForRequest()
			if delivery.AttemptCount == i+1 { // on a slow machine the first retry may already have run
				actualDelay := delivery.NextAttemptAt.Sub(attempt.StartedAt) - time.Duration(attempt.DurationMs)*time.Millisecond
				if actualDelay < delay*9/10 || actualDelay > delay*11/10+time.Millisecond {
					t.Errorf("delay of retry %d=%s, expected %s within 10%%", i+1, actualDelay, delay)
				}
			}
			if attempt.Number != i+1 || getEventID(request) != id || !request.IsSignedWith(destination.SigningSecret) ||
				request.Header.Get("Webhook-Timestamp") != strconv.FormatInt(attempt.StartedAt.Unix(), 10) {
				t.Errorf("attempt=%+v has headers=%v, expected its own number, timestamp and signature", attempt, request.Header)
			}
			s.AdvanceClock(delay * 12 / 10)
			// Any change notifies the dispatcher, which avoids waiting for the next poll.
			testutil.RequireValue(client.ChangeDestination(t.Context(), destination.ID, destinationChange{}))(t)
		}
		if finalDelivery := waitForDeliveryState(t, client, id, tidings.Failed, 1); finalDelivery.Reason != tidings.RetriesExhausted || len(receiver.ListRequests()) != len(schedule)+1 {
			t.Errorf("requestCount=%d and delivery=%+v, expected retries_exhausted after the whole schedule", len(receiver.ListRequests()), finalDelivery)
		}
	})
}

func TestAttempt_UnusualResponse_IsRecordedOnce(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, _ *tidings.Client) {
		redirectTarget := servertest.NewReceiver(t)
		for name, test := range map[string]struct {
			status           int
			body, storedBody string
			isBodyStalled    bool
		}{
			"invalid-utf8":   {200, "\xff\x00\xe2", "\uFFFD\x00\uFFFD", false},
			"truncated-rune": {200, strings.Repeat("x", 4095) + "€", strings.Repeat("x", 4095) + "\uFFFD", false},
			"oversized":      {500, strings.Repeat("x", 5<<20), strings.Repeat("x", 4096), false},
			"stalled":        {200, "partial", "partial", true},
			"found":          {302, "", "", false},
			"temporary":      {307, "", "", false},
		} {
			client, change := s.Client.For(name), destinationChange{Retry: servertest.NewRetrySchedule()}
			if test.isBodyStalled {
				change.Timeout = new(tidings.Duration(2 * time.Second))
			}
			_, receiver := servertest.CreateReceiverDestination(t, client, change)
			receiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
				w.Header().Set("Location", redirectTarget.URL)
				w.WriteHeader(test.status)
				_, _ = w.Write([]byte(test.body))
				if test.isBodyStalled {
					w.(http.Flusher).Flush()
					<-t.Context().Done()
				}
			})
			delivery := waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), "", 1)
			actual := delivery.Attempts[0]
			if actual.Status != test.status || actual.Response != test.storedBody || (delivery.State == tidings.Succeeded) != (test.status == 200) ||
				(actual.Location == redirectTarget.URL) != (test.status/100 == 3) || len(receiver.ListRequests()) != 1 {
				t.Errorf("%s: unexpected state=%s, requestCount=%d, status=%d, response=%.40q or location=%s", name, delivery.State, len(receiver.ListRequests()), actual.Status, actual.Response, actual.Location)
			}
		}
		if len(redirectTarget.ListRequests()) > 0 {
			t.Error("the redirect target received a request, expected none")
		}
	})
}

func TestRetryAfter_EachFormat_PausesDestinationUpToLimit(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, _ *tidings.Client) {
		date := time.Now().Add(30 * time.Minute).Truncate(time.Second)
		var pausedReceivers []*servertest.Receiver
		for value, pause := range map[string]time.Duration{"3": 3 * time.Second, "600": 10 * time.Minute, "0.5": time.Second / 2,
			"-1": 0, "soon": 0, "99999999999": time.Hour, date.UTC().Format(http.TimeFormat): time.Until(date)} {
			client := s.Client.For(rand.Text())
			destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
			receiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
				if len(receiver.ListRequests()) == 1 {
					w.Header().Set("Retry-After", value)
					w.WriteHeader(http.StatusTooManyRequests)
				}
			})
			pausedAt := waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), "", 1).Attempts[0].StartedAt
			servertest.PublishEvent(t, client, tidings.Event{ID: "next"})
			if pause < time.Minute {
				if nextStartedAt := waitForDeliveryState(t, client, "next", tidings.Succeeded, 1).Attempts[0].StartedAt; nextStartedAt.Sub(pausedAt) < pause {
					t.Errorf("Retry-After=%s: next request started after %s, expected at least %s", value, nextStartedAt.Sub(pausedAt), pause)
				}
				continue
			}
			pausedReceivers = append(pausedReceivers, receiver)
			if notBefore := testutil.RequireValue(client.Destination(t.Context(), destination.ID))(t).NotBefore; (notBefore.Sub(pausedAt) - pause).Abs() > time.Minute {
				t.Errorf("Retry-After=%s: pause=%s, expected %s", value, notBefore.Sub(pausedAt), pause)
			}
		}
		s.RestartServer()
		controlClient := s.Client.For("control")
		servertest.CreateReceiverDestination(t, controlClient, destinationChange{})
		waitForDeliveryState(t, controlClient, servertest.PublishEvent(t, controlClient, tidings.Event{}), tidings.Succeeded, 1)
		for _, receiver := range pausedReceivers {
			if len(receiver.ListRequests()) != 1 {
				t.Errorf("requestCount=%d during the pause, expected 1", len(receiver.ListRequests()))
			}
		}
		s.AdvanceClock(61 * time.Minute)
		servertest.WaitForEmptyQueue(t, s.Client)
		if failed := listDeliveries(t, s.Client, tidings.DeliveryQuery{State: tidings.Failed}); len(failed) > 0 {
			t.Errorf("failed deliveries=%+v, expected none", failed)
		}
	})
}
