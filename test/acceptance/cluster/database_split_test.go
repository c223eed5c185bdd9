package cluster

import (
	"net/url"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// This test follows the procedure in docs/cluster.md.
func TestDatabaseSplit_MovedTenant_KeepsKeysCursorsAndDestinations(t *testing.T) {
	t.Parallel()
	originalURL := pgtest.CreateDatabase(t)
	sourceNode := startNodes(t, originalURL, 1)[0]
	_, receiver := createDestinations(t, sourceNode.Client.For("moved"), 1)
	key := testutil.RequireValue(sourceNode.Client.For("moved").CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleReader}))(t).Key
	servertest.PublishEvent(t, sourceNode.Client.For("retained"), tidings.Event{})
	servertest.PublishEvent(t, sourceNode.Client.For("moved"), tidings.Event{})
	cursor := testutil.RequireValue(sourceNode.NewClientWithKey(key).Feed(t.Context(), tidings.FeedQuery{}))(t).NextCursor
	servertest.WaitForEmptyQueue(t, sourceNode.Client)
	sourceNode.StopGracefully()

	name := testutil.RequireValue(url.Parse(originalURL))(t).Path[1:]
	openSession(t, pgtest.CreateDatabase(t)).executeSQL(`CREATE DATABASE ` + name + `_copy TEMPLATE ` + name)
	sourceNode.StartStoppedServer()
	targetNode := startNodes(t, strings.Replace(originalURL, "/"+name, "/"+name+"_copy", 1), 1)[0]
	testutil.RequireNoError(t, sourceNode.Client.DeleteTenant(t.Context(), "moved"))
	testutil.RequireNoError(t, targetNode.Client.DeleteTenant(t.Context(), "retained"))
	testutil.RequireValue(targetNode.Client.ResumeDispatch(t.Context()))(t)

	id := servertest.PublishEvent(t, targetNode.Client.For("moved"), tidings.Event{})
	page := testutil.RequireValue(targetNode.NewClientWithKey(key).Feed(t.Context(), tidings.FeedQuery{Cursor: cursor}))(t)
	if len(page.Data) != 1 || !strings.Contains(string(page.Data[0]), id) {
		t.Errorf("feed with the original key and cursor=%s, expected only event %s", page.Data, id)
	}
	servertest.WaitForEmptyQueue(t, targetNode.Client)
	assertRequestCounts(t, receiver, 2, 1)
}
