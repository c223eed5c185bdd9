package svix_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// A resource has the fields of any response that the tests read.
type resource struct {
	ID           string            `json:"id"`
	UID          string            `json:"uid"`
	Name         string            `json:"name"`
	EventID      string            `json:"eventId"`
	MessageID    string            `json:"msgId"`
	Payload      jsontext.Value    `json:"payload"`
	Metadata     map[string]string `json:"metadata"`
	Timestamp    time.Time         `json:"timestamp"`
	NextAttempt  time.Time         `json:"nextAttempt"`
	StatusText   string            `json:"statusText"`
	TriggerType  int               `json:"triggerType"`
	Response     string            `json:"response"`
	Key          string            `json:"key"`
	URL          string            `json:"url"`
	Token        string            `json:"token"`
	Data         []resource        `json:"data"`
	Iterator     string            `json:"iterator"`
	PrevIterator string            `json:"prevIterator"`
	Done         bool              `json:"done"`
}

// An apiClient sends requests to /api/v1 with the admin key, unless its headers replace that.
type apiClient struct {
	t       testing.TB
	server  *st.Server
	headers []string
}

func newAPIClient(t testing.TB, server *st.Server) apiClient { return apiClient{t: t, server: server} }

func (c apiClient) withHeader(header string) apiClient {
	c.headers = append([]string{header}, c.headers...)
	return c
}

func (c apiClient) withToken(token string) apiClient {
	return c.withHeader("Authorization: Bearer " + token)
}

// sendRequest takes a line such as "GET app", whose path is relative to /api/v1/.
func (c apiClient) sendRequest(line, body string) st.Response {
	c.t.Helper()
	return c.server.SendRequest(strings.Replace(line, " ", " /api/v1/", 1), body, c.headers...)
}

func (c apiClient) requireStatus(status int, line, body string) (result resource) {
	c.t.Helper()
	response := c.sendRequest(line, body)
	if response.Status != status {
		c.t.Fatalf("%s %.200s: response=%d %s, expected status %d", line, body, response.Status, response.Body, status)
	}
	if response.Body != "" {
		testutil.RequireNoError(c.t, json.Unmarshal([]byte(response.Body), &result))
	}
	return result
}

func (c apiClient) getResource(path string) resource {
	c.t.Helper()
	return c.requireStatus(http.StatusOK, "GET "+path, "")
}

// assertResponse checks the status, and that the body contains each of fragments.
func (c apiClient) assertResponse(status int, line, body string, fragments ...string) {
	c.t.Helper()
	response := c.sendRequest(line, body)
	isMatch := response.Status == status
	for _, fragment := range fragments {
		isMatch = isMatch && strings.Contains(response.Body, fragment)
	}
	if !isMatch {
		c.t.Errorf("%s %.200s: response=%d %s, expected %d with %q", line, body, response.Status, response.Body, status, fragments)
	}
}

func (c apiClient) createApplication(uid string) resource {
	c.t.Helper()
	return c.requireStatus(http.StatusCreated, "POST app", fmt.Sprintf(`{"name":"Application","uid":%q}`, uid))
}

// createEndpoint takes extraFields such as `,"disabled":true`.
func (c apiClient) createEndpoint(app, uid, url, extraFields string) resource {
	c.t.Helper()
	return c.requireStatus(http.StatusCreated, "POST app/"+app+"/endpoint", fmt.Sprintf(`{"uid":%q,"url":%q%s}`, uid, url, extraFields))
}

func (c apiClient) createMessage(app, eventType, extraFields string) resource {
	c.t.Helper()
	return c.requireStatus(http.StatusAccepted, "POST app/"+app+"/msg", fmt.Sprintf(`{"eventType":%q,"payload":{"n":1}%s}`, eventType, extraFields))
}

// waitForItems returns the items of the list at path once there are count of them.
func (c apiClient) waitForItems(path string, count int) (items []resource) {
	c.t.Helper()
	testutil.WaitUntil(c.t, fmt.Sprintf("%s has %d items", path, count), func() bool {
		items = c.getResource(path).Data
		return len(items) == count
	})
	return items
}

// setRetryDelays replaces an endpoint's schedule through the native API. Without delays, the first failure is final.
func (c apiClient) setRetryDelays(appID, endpointID string, delays ...tidings.Duration) {
	c.t.Helper()
	change := tidings.DestinationChange{Retry: &tidings.Retry{Delays: append([]tidings.Duration{}, delays...)}}
	testutil.RequireValue(c.server.Client.For(appID).ChangeDestination(c.t.Context(), endpointID, change))(c.t)
}

// joinIDs returns the ids of items, or their names if they have none.
func joinIDs(items ...resource) string {
	ids := make([]string, len(items))
	for i, item := range items {
		if ids[i] = item.ID; item.ID == "" {
			ids[i] = item.Name
		}
	}
	return strings.Join(ids, " ")
}

func formatSince(s *st.Server) string {
	return `"since":"` + s.Service.GetTime().Add(-time.Hour).Format(time.RFC3339) + `"`
}
