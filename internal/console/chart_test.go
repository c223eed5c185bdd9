package console_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestChart_WeekAndMonthAcrossDaylightSavingChange_StartAtLocalMidnight(t *testing.T) {
	// It is March 16 in UTC, and still March 15 in Los Angeles, where daylight saving time began on March 14.
	s := servertest.StartServer(t, servertest.WithStartTime(time.Date(2027, time.March, 16, 2, 0, 0, 0, time.UTC)))
	createDeadLetter(t, s.Client.For("acme"), tidings.Event{})
	client := newCustomerClient(t, s, "acme")
	for period, expected := range map[string]struct{ ticks, bar string }{
		"7d":  {"03-09T08 03-10T08 03-11T08 03-12T08 03-13T08 03-14T08 03-15T07", "03-16T01"},
		"30d": {"02-14T08 02-20T08 02-26T08 03-04T08 03-10T08", "03-15T07"},
	} {
		body := client.getPage("/?timeZone=America/Los_Angeles&period=" + period).Body
		findHours := func(pattern string) string {
			var hours []string
			for _, match := range regexp.MustCompile(`"2027-([^:]+):00:00.000Z" `+pattern).FindAllStringSubmatch(body, -1) {
				hours = append(hours, match[1])
			}
			return strings.Join(hours, " ")
		}
		testutil.AssertEqual(t, "ticks of "+period, findHours(`data-local="date"`), expected.ticks)
		testutil.AssertEqual(t, "bar with the failure in "+period, findHours(`data-tooltip="0 succeeded, 1 failed"`), expected.bar)
	}
}

func TestDeliveryPage_ResponseAboveStoredSize_IsMarkedAsCut(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		d, receiver := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
		client := newCustomerClient(t, s, "acme")
		for size, isCut := range map[int]bool{0: false, 4096: false, 4097: true} {
			receiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) { _, _ = io.WriteString(w, strings.Repeat("a", size)) })
			text := client.submitForm("/destinations/"+d.ID+"/test", "").extractText()
			if strings.Contains(text, "The response is cut off") != isCut {
				t.Errorf("size=%d: expected isCut=%t", size, isCut)
			}
		}
	})
}
