// Package search_test tests payload search, previews, exports and response headers.
package search_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

func publishData(t testing.TB, client *tidings.Client, id, data string, subjects ...string) {
	t.Helper()
	st.PublishEvent(t, client, tidings.Event{ID: id, Data: []byte(data), Subjects: subjects})
}

// publishOrders publishes copies of template with the ids and order numbers from 0 to eventCount-1, and paddingSize bytes of other text.
func publishOrders(t testing.TB, client *tidings.Client, eventCount, paddingSize int, template tidings.Event) {
	t.Helper()
	const item = `{"sku":"AB-1042","name":"Blue Widget","quantity":2,"price":19.5},`
	padding := strings.Repeat(item, paddingSize/len(item))
	events := make([]tidings.Event, eventCount)
	for i := range events {
		events[i] = template
		events[i].ID, events[i].Type, events[i].Data = fmt.Sprint(i), "order.created", fmt.Appendf(nil, `{"order":"ORD-%06d","items":[%s{}]}`, i, padding)
	}
	for batch := range slices.Chunk(events, 1000) {
		testutil.RequireValue(client.PublishBatch(t.Context(), batch))(t)
	}
}

// assertEventIDs takes expected as ids separated by spaces, newest first.
func assertEventIDs(t testing.TB, client *tidings.Client, query tidings.EventQuery, expected string) {
	t.Helper()
	var ids []string
	for _, record := range testutil.CollectAll(t, client.EventRecords(t.Context(), query)) {
		ids = append(ids, record.ID)
	}
	testutil.AssertEqual(t, fmt.Sprintf("events of %+v", query), strings.Join(ids, " "), expected)
}

func assertDeliveryEventIDs(t testing.TB, client *tidings.Client, query tidings.DeliveryQuery, expected string) {
	t.Helper()
	var ids []string
	for _, delivery := range testutil.CollectAll(t, client.Deliveries(t.Context(), query)) {
		ids = append(ids, delivery.EventID)
	}
	testutil.AssertEqual(t, fmt.Sprintf("deliveries of %+v", query), strings.Join(ids, " "), expected)
}

func newCustomerClient(t testing.TB, s *st.Server, tenant string) *tidings.Client {
	t.Helper()
	return s.NewClientWithKey(testutil.RequireValue(s.Client.For(tenant).CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleTenant}))(t).Key)
}

func suppressSubject(t testing.TB, client *tidings.Client, request tidings.NewSuppression) {
	t.Helper()
	id := testutil.RequireValue(client.Suppress(t.Context(), request))(t).ID
	testutil.WaitUntil(t, "the sweep is done", func() bool {
		return testutil.RequireValue(client.Suppression(t.Context(), id))(t).State == tidings.Done
	})
}
