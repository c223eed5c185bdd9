package svix_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// assertIteration pages through the list at path, which has a query, to its end and back to its start.
func assertIteration(c apiClient, path string, expected []resource) {
	c.t.Helper()
	page := c.getResource(path)
	forward := page.Data
	for i := 0; !page.Done && i < len(expected)+2; i++ {
		page = c.getResource(path + "&iterator=" + page.Iterator)
		forward = append(forward, page.Data...)
	}
	testutil.AssertEqual(c.t, path+" forwards", joinIDs(forward...), joinIDs(expected...))
	backward := page.Data
	page.Done = false
	for i := 0; !page.Done && i < len(expected)+2; i++ {
		page = c.getResource(path + "&iterator=" + page.PrevIterator)
		backward = slices.Concat(page.Data, backward)
	}
	testutil.AssertEqual(c.t, path+" backwards", joinIDs(backward...), joinIDs(expected...))
}

func reverseItems(items []resource) []resource {
	reversed := slices.Clone(items)
	slices.Reverse(reversed)
	return reversed
}

func TestLists_BothDirections_ReturnEachItemOnce(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, receiver := newAPIClient(t, s), st.NewReceiver(t)
		st.PublishEvent(t, s.Client.For("native"), tidings.Event{})
		var applications, endpoints, eventTypes, messages []resource
		for i := range 5 {
			applications = append(applications, c.createApplication(fmt.Sprint("a", i)))
			endpoints = append(endpoints, c.createEndpoint("a0", fmt.Sprint("e", i), receiver.URL, ""))
			eventTypes = append(eventTypes, c.requireStatus(http.StatusCreated, "PUT event-type/"+fmt.Sprint("t", i), `{"description":""}`))
		}
		for i := range 5 {
			messages = append(messages, c.createMessage("a0", fmt.Sprint("t", i), fmt.Sprintf(`,"eventId":"m%d","channels":["c%d"]`, i, i%2)))
		}
		var endpointAttempts []resource
		for i := range 5 {
			c.waitForItems(fmt.Sprintf("app/a0/attempt/msg/m%d", i), 5)
			endpointAttempts = append(endpointAttempts, c.getResource(fmt.Sprintf("app/a0/attempt/msg/m%d?endpoint_id=e0", i)).Data...)
		}
		assertIteration(c, "app?limit=2", applications)
		assertIteration(c, "app/?limit=2&order=descending", reverseItems(applications))
		assertIteration(c, "event-type?limit=2", eventTypes)
		assertIteration(c, "app/a0/endpoint?limit=2", reverseItems(endpoints))
		assertIteration(c, "app/a0/msg/m0/endpoint?limit=2", endpoints)
		assertIteration(c, "app/a0/msg?limit=2", reverseItems(messages))
		assertIteration(c, "app/a0/endpoint/e0/msg?limit=2", reverseItems(messages))
		assertIteration(c, "app/a0/endpoint/e0/msg?limit=1&channel=c1", []resource{messages[3], messages[1]})
		assertIteration(c, "app/a0/msg?limit=1&event_types[0]=t0&event_types=t2,t4", []resource{messages[4], messages[2], messages[0]})
		assertIteration(c, "app/a0/attempt/endpoint/e0?limit=2", reverseItems(endpointAttempts))
		assertIteration(c, "app/a0/attempt/msg/m0?limit=2", c.getResource("app/a0/attempt/msg/m0").Data)

		middle := url.QueryEscape(messages[1].Timestamp.Format(time.RFC3339Nano))
		testutil.AssertEqual(t, "before", joinIDs(c.getResource("app/a0/msg?before="+middle).Data...), joinIDs(messages[0]))
		page := c.getResource("app/a0/msg?limit=2&after=" + middle)
		testutil.AssertEqual(t, "after", joinIDs(page.Data...), joinIDs(messages[3], messages[2]))
		testutil.AssertEqual(t, "iterators", page.Iterator+page.PrevIterator, messages[2].ID+"-"+messages[3].ID)
	})
}

func TestListMessages_MatchesFurtherApartThanScanBound_ContinuesAfterShortPage(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newAPIClient(t, s)
	app := c.createApplication("acme")
	oldest := c.createMessage("acme", "a", `,"channels":["rare"]`)
	for range 5 {
		testutil.RequireValue(s.Client.For(app.ID).PublishBatch(t.Context(), slices.Repeat([]tidings.Event{{Type: "a", Data: []byte(`{}`)}}, 1000)))(t)
	}
	newest := c.createMessage("acme", "a", `,"channels":["rare"]`)
	const path = "app/acme/msg?channel=rare&limit=2"
	if page := c.getResource(path); page.Done || len(page.Data) != 1 {
		t.Fatalf("done=%t itemCount=%d, expected a short page", page.Done, len(page.Data))
	}
	assertIteration(c, path, []resource{newest, oldest})
	page := c.getResource(path + "&after=" + url.QueryEscape(oldest.Timestamp.Format(time.RFC3339Nano)))
	if page.Done || len(page.Data) != 0 || page.Iterator == "" {
		t.Fatalf("done=%t itemCount=%d iterator=%q, expected an empty page with an iterator", page.Done, len(page.Data), page.Iterator)
	}
	testutil.AssertEqual(t, "page after the empty one", joinIDs(c.getResource(path+"&iterator="+page.Iterator).Data...), newest.ID)
}

func TestListEndpointAttempts_AfterWithLongHistory_ReturnsCompletePage(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newAPIClient(t, s)
		app := c.createApplication("acme")
		const endpointPath, attemptsPath = "app/acme/endpoint/hook", "app/acme/attempt/endpoint/hook"
		c.createEndpoint("acme", "hook", st.NewReceiver(t).URL, "")
		resent := c.createMessage("acme", "a", "")
		c.waitForItems(attemptsPath, 1)
		c.requireStatus(http.StatusOK, "PATCH "+endpointPath, `{"disabled":true}`) // its deliveries then need no request
		for range 5 {
			testutil.RequireValue(s.Client.For(app.ID).PublishBatch(t.Context(), slices.Repeat([]tidings.Event{{Type: "a", Data: []byte(`{}`)}}, 1000)))(t)
		}
		c.requireStatus(http.StatusOK, "PATCH "+endpointPath, `{"disabled":false}`)
		s.AdvanceClock(time.Second)
		path := attemptsPath + "?limit=2&after=" + url.QueryEscape(s.Service.GetTime().Add(-time.Millisecond).Format(time.RFC3339Nano))
		newest := c.createMessage("acme", "a", "")
		c.requireStatus(http.StatusAccepted, "POST app/acme/msg/"+resent.ID+"/endpoint/hook/resend", "")
		expected := joinIDs(c.waitForItems("app/acme/attempt/msg/"+newest.ID, 1)[0], c.waitForItems("app/acme/attempt/msg/"+resent.ID, 2)[0])
		for _, path := range []string{path, path + "&before=2100-01-01T00:00:00Z"} { // ascending, and descending
			page := c.getResource(path)
			testutil.AssertEqual(t, path, fmt.Sprint(joinIDs(page.Data...), " ", page.Done), expected+" true")
		}
	})
}
