// Package sources_test tests what all broker sources share, and CloudEvents over HTTP. test/interop has the real brokers.
package sources_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/eventformat"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// A channelBroker delivers the batches that a test sends to it.
type channelBroker struct {
	batches          chan []source.Message
	acknowledgements chan struct{}
}

func newChannelBroker() *channelBroker {
	return &channelBroker{make(chan []source.Message, 1), make(chan struct{}, 1)}
}

func (b *channelBroker) OpenSubscription(context.Context, int) (source.Subscription, error) {
	return b, nil
}
func (*channelBroker) Close() {}

func (b *channelBroker) FetchBatch(ctx context.Context) ([]source.Message, error) {
	select {
	case batch := <-b.batches:
		return batch, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *channelBroker) AcknowledgeBatch(context.Context) error {
	b.acknowledgements <- struct{}{}
	return nil
}

func (b *channelBroker) addSource(c *server.Config) {
	c.Sources = []server.SourceFactory{func(c *server.Config, metrics *telemetry.Metrics, s *service.Service) (source.Source, error) {
		return source.NewConsumer(source.ConsumerConfig{Name: "orders", Broker: b}, s, metrics, c.Log), nil
	}}
}

func (b *channelBroker) waitForAcknowledgement(t *testing.T) {
	t.Helper()
	select {
	case <-b.acknowledgements:
	case <-time.After(testutil.DefaultTimeout):
		t.Fatal("the batch was not acknowledged")
	}
}

// buildBatch identifies each message by its index.
func buildBatch(bodies ...string) (batch []source.Message) {
	for i, body := range bodies {
		batch = append(batch, source.Message{Body: []byte(body), Headers: eventformat.Headers{"trace": "\xff\x00"}, Identity: fmt.Sprint(i), Position: fmt.Sprint("offset ", i)})
	}
	return batch
}

func listEventTypes(t *testing.T, s *st.Server) string {
	var types []string
	for _, event := range slices.Backward(testutil.CollectAll(t, s.Client.For("acme").EventRecords(t.Context(), tidings.EventQuery{}))) {
		types = append(types, event.Type)
	}
	return strings.Join(types, " ")
}

func listInvalidMessages(t *testing.T, s *st.Server) []tidings.InvalidMessage {
	return testutil.CollectAll(t, s.Client.InvalidMessages(t.Context(), tidings.InvalidMessageQuery{Limit: 2}))
}

func TestConsumer_InvalidMessagesRedelivered_AreStoredOnceAndBlockNothing(t *testing.T) {
	t.Parallel()
	broker := newChannelBroker()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		ctx, operator := t.Context(), s.Client.For(tidings.OperatorTenant)
		testutil.RequireValue(s.Client.SetTenant(ctx, tidings.OperatorTenant, tidings.TenantChange{}))(t)
		for range 2 {
			broker.batches <- buildBatch(`{"tenant":"acme","type":"first","data":{}}`, "\xff\x00", `{"tenant":"acme","data":{}}`,
				strings.Repeat("é", 200_000), `{"tenant":"acme","type":"last","data":{}}`)
			broker.waitForAcknowledgement(t)
		}
		testutil.AssertEqual(t, "events", listEventTypes(t, s), "first last")
		messagesByPosition, listed := map[string]tidings.InvalidMessage{}, listInvalidMessages(t, s)
		for _, message := range listed {
			messagesByPosition[message.Position] = testutil.RequireValue(s.Client.InvalidMessage(ctx, message.ID))(t)
		}
		testutil.AssertEqual(t, "invalid message count", len(listed), 3)
		binary, untyped, large := messagesByPosition["offset 1"], messagesByPosition["offset 2"], messagesByPosition["offset 3"]
		testutil.AssertEqual(t, "binary body", string(binary.BodyBase64), "\xff\x00")
		testutil.AssertEqual(t, "untyped", untyped.Tenant+" "+untyped.Body+" "+untyped.Error[:17], `acme {"tenant":"acme","data":{}} type: is required`)
		testutil.AssertEqual(t, "large", fmt.Sprint(large.Size, len(large.Body), large.Truncated), "400000 262144 true")

		listAlerts := func() []tidings.ConditionRecord {
			testutil.RequireValue(s.Maintenance.ReconcileAlerts(ctx))(t)
			return testutil.CollectAll(t, operator.ConditionRecords(ctx, tidings.ConditionQuery{Kind: "tidings.invalid_messages"}))
		}
		testutil.AssertEqual(t, "open alerts", len(listAlerts()), 1)
		testutil.RequireNoError(t, s.Client.DismissInvalidMessage(ctx, binary.ID))
		testutil.AssertEqual(t, "repeated dismissal is not found", tidings.HasCode(s.Client.DismissInvalidMessage(ctx, binary.ID), tidings.CodeNotFound), true)
		testutil.AssertEqual(t, "dismissal", testutil.RequireValue(s.Client.DismissInvalidMessages(ctx, "orders"))(t), tidings.DismissalResult{Dismissed: 2})
		testutil.WaitUntil(t, "the alert closes", func() bool { return len(listAlerts()) == 0 })
	}, broker.addSource)
}

func TestConsumer_DatabaseUnavailable_AcknowledgesOnlyAfterCommit(t *testing.T) {
	t.Parallel()
	broker, database := newChannelBroker(), pgtest.StartServer(t)
	s := st.StartServer(t, st.WithDatabase(database.CreateDatabase(t)), broker.addSource)
	database.StopServer(t)
	broker.batches <- buildBatch(`{"tenant":"acme","type":"a","data":{}}`, "invalid", `{"tenant":"acme","type":"b","data":{}}`)
	testutil.WaitUntil(t, "the commit fails", func() bool { return strings.Contains(s.GetLog(), "cannot store its messages") })
	broker.batches <- buildBatch(`{"tenant":"acme","type":"c","data":{}}`)
	testutil.AssertEqual(t, "acknowledgements during the outage", len(broker.acknowledgements), 0)

	database.RestartServer(t)
	broker.waitForAcknowledgement(t)
	broker.waitForAcknowledgement(t)
	testutil.AssertEqual(t, "events", listEventTypes(t, s), "a b c")
	testutil.AssertEqual(t, "invalid message count", len(listInvalidMessages(t, s)), 1)
}

func TestInvalidMessages_TenantDeletedOrRetentionEnded_AreDeleted(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
		s.StoreInvalidMessage("acme", "a")
		retainedID := s.StoreInvalidMessage("other", "b")
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
		testutil.WaitUntil(t, "the tenant is purged", func() bool { return !testutil.RequireValue(s.Maintenance.PurgeTenants(t.Context()))(t) })
		testutil.RequireValue(s.Maintenance.PruneRecords(t.Context()))(t)
		remaining := listInvalidMessages(t, s)
		testutil.AssertEqual(t, "only the other tenant's message remains", len(remaining) == 1 && remaining[0].ID == retainedID, true)

		s.AdvanceClock(time.Duration(max(s.Config.FailedRetention, s.Config.Retention)) + time.Hour)
		testutil.WaitUntil(t, "the message is pruned", func() bool {
			testutil.RequireValue(s.Maintenance.PruneRecords(t.Context()))(t)
			return len(listInvalidMessages(t, s)) == 0
		})
	})
}

func TestInvalidMessages_SubjectErased_KeepNoBody(t *testing.T) {
	t.Parallel()
	broker := newChannelBroker()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
		deliverMessage := func() tidings.InvalidMessage {
			broker.batches <- buildBatch(`{"tenant":"acme","subjects":["someone"],"data":{"name":"CANARY"}}`)
			broker.waitForAcknowledgement(t)
			return testutil.RequireValue(s.Client.InvalidMessage(t.Context(), listInvalidMessages(t, s)[0].ID))(t)
		}
		testutil.AssertEqual(t, "the body is stored", strings.Contains(deliverMessage().Body, "CANARY"), true)
		testutil.RequireValue(s.Client.For("acme").Suppress(t.Context(), tidings.NewSuppression{Subject: "someone", Erase: true}))(t)
		testutil.WaitUntil(t, "the message is deleted", func() bool { return len(listInvalidMessages(t, s)) == 0 })
		erased := deliverMessage()
		testutil.AssertEqual(t, "body after the erasure", erased.Body, "")
		testutil.AssertEqual(t, "error after the erasure", erased.Error, "the message is invalid, and one of its subjects is erased")
	}, broker.addSource)
}
