package main

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const destinationID = "matches"

// A testEnv is a real server and the example, connected by one proxy for webhooks and one for the feed.
type testEnv struct {
	t                       *testing.T
	server                  *servertest.Server
	client                  *tidings.Client
	receiver                *receiverProcess
	webhookProxy, feedProxy *switchableProxy

	clock          time.Time
	random         *rand.Rand
	expectedStages map[string]string // stage by address
}

func newTestEnv(t *testing.T, options ...servertest.Option) *testEnv {
	env := &testEnv{t: t, server: servertest.StartServer(t, options...), webhookProxy: newSwitchableProxy(t), feedProxy: newSwitchableProxy(t),
		clock: time.Now().Add(-time.Minute), random: rand.New(rand.NewPCG(7, 7)), expectedStages: map[string]string{}}
	env.client = env.server.Client.For("acme")
	created := testutil.RequireValue(env.client.CreateDestination(t.Context(), tidings.NewDestination{ID: destinationID,
		URL: new(env.webhookProxy.URL + "/webhooks"), Profile: new("foreshock"), Retry: &tidings.Retry{Delays: []tidings.Duration{}}}))(t)
	reader := testutil.RequireValue(env.client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleReader}))(t)
	env.receiver = newReceiverProcess(t, "TIDINGS_URL="+env.feedProxy.URL, "TIDINGS_KEY="+reader.Key, "TIDINGS_SECRET="+created.SigningSecret)
	env.receiver.startProcess()
	return env
}

// setStage opens or updates the match of address, or revokes it if stage is empty.
func (env *testEnv) setStage(address, stage string) {
	env.t.Helper()
	env.clock = env.clock.Add(time.Millisecond)
	if stage == "" {
		testutil.RequireValue(env.client.CloseCondition(env.t.Context(), "exposure", address, tidings.Closing{OccurredAt: env.clock}))(env.t)
		delete(env.expectedStages, address)
		return
	}
	data := fmt.Appendf(nil, `{"customer_address_ref":%q,"evidence_ref":"ev-1","stage":%q}`, address, stage)
	testutil.RequireValue(env.client.Report(env.t.Context(), "exposure", address, tidings.Report{OccurredAt: env.clock, Data: data}))(env.t)
	env.expectedStages[address] = stage
}

func (env *testEnv) applyRandomChanges(changeCount int) {
	for range changeCount {
		env.setStage(fmt.Sprint("addr-", env.random.IntN(10)), []string{"", "PROPOSED", "APPROVED", "EXECUTED"}[env.random.IntN(4)])
	}
}

func (env *testEnv) formatExpectedMatches() string {
	var entries []string
	for _, address := range slices.Sorted(maps.Keys(env.expectedStages)) {
		entries = append(entries, address+"="+env.expectedStages[address])
	}
	return strings.Join(entries, " ")
}

func (env *testEnv) countDeliveries(state tidings.DeliveryState) int {
	return len(testutil.CollectAll(env.t, env.client.Deliveries(env.t.Context(), tidings.DeliveryQuery{State: state})))
}

func (env *testEnv) waitForDeliveries() {
	testutil.WaitUntil(env.t, "no delivery is pending", func() bool { return env.countDeliveries(tidings.Pending) == 0 })
}

// captureWebhooks applies changeCount random changes, and returns their webhooks without delivering them to the example.
func (env *testEnv) captureWebhooks(changeCount int) []servertest.Request {
	mockReceiver := servertest.NewReceiver(env.t)
	env.webhookProxy.setTarget(env.t, mockReceiver.URL)
	env.applyRandomChanges(changeCount)
	env.waitForDeliveries()
	return mockReceiver.ListRequests()
}

func (env *testEnv) postWebhook(r servertest.Request) {
	env.t.Helper()
	req := testutil.RequireValue(http.NewRequest(http.MethodPost, env.receiver.url+r.Target, bytes.NewReader(r.Body)))(env.t)
	req.Header = r.Header
	resp, err := http.DefaultClient.Do(req)
	testutil.RequireNoError(env.t, err)
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		env.t.Fatalf("webhook response status = %s, expected 2xx", resp.Status)
	}
}

// assertMatchesWithoutFeed checks the list while the feed is unreachable, so that the feed cannot mask a lost webhook.
func (env *testEnv) assertMatchesWithoutFeed() {
	env.t.Helper()
	if list, warning := env.receiver.waitForEmptyInbox(); list != env.formatExpectedMatches() || warning == "" {
		env.t.Fatalf("list = %q, warning = %q; expected %q and a warning about the feed", list, warning, env.formatExpectedMatches())
	}
}

func TestReceiver_DuplicatedAndReorderedWebhooks_ListsCorrectMatches(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	requests := env.captureWebhooks(60)
	requests = append(requests, requests...)
	env.random.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
	for _, r := range requests {
		env.postWebhook(r)
	}
	env.assertMatchesWithoutFeed()
}

func TestReceiver_KilledAfterAcknowledging_KeepsEvent(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	// The process is killed immediately after each webhook, which is neither retried nor readable from the feed.
	for i := range 6 {
		mockReceiver := servertest.NewReceiver(t)
		env.webhookProxy.setTarget(t, mockReceiver.URL)
		env.setStage(fmt.Sprint("addr-", i), "PROPOSED")
		env.postWebhook(mockReceiver.WaitForRequest())
		env.receiver.killProcess()
		env.receiver.startProcess()
	}
	env.assertMatchesWithoutFeed()
}

func TestReceiver_OutagesUnderLoad_RecoversFromFeed(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.feedProxy.setTarget(t, env.server.URL)
	for range 4 {
		env.webhookProxy.setTarget(t, env.receiver.url)
		env.applyRandomChanges(15)
		env.receiver.killProcess()
		env.applyRandomChanges(15)
		env.waitForDeliveries()
		env.receiver.startProcess()
		env.receiver.waitForMatches(env.formatExpectedMatches())
	}
	if env.countDeliveries(tidings.Failed) == 0 {
		t.Error("no delivery failed, so recovery from the feed was not tested")
	}

	env.feedProxy.clearTarget()
	testutil.WaitUntil(t, "the receiver reports a feed warning", func() bool {
		_, warning := env.receiver.getMatches()
		return strings.Contains(warning, "feed")
	})
}

func TestReceiver_OutageExceedsRetention_ResyncsFromConditions(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, func(c *server.Config) {
		c.Retention, c.FailedRetention = server.Duration(time.Hour), server.Duration(time.Hour)
	})
	env.feedProxy.setTarget(t, env.server.URL)
	for _, address := range []string{"unchanged", "changed", "revoked"} {
		env.setStage(address, "PROPOSED")
	}
	env.receiver.waitForMatches(env.formatExpectedMatches())
	env.receiver.killProcess()
	cursor := testutil.RequireValue(env.client.Feed(t.Context(), tidings.FeedQuery{From: "now"}))(t).NextCursor

	env.setStage("changed", "APPROVED")
	env.setStage("revoked", "")
	env.setStage("new", "PROPOSED")
	env.waitForDeliveries()
	env.server.AdvanceClock(3 * time.Hour)
	testutil.WaitUntil(t, "the revocation is pruned", func() bool {
		_, err := env.client.Feed(t.Context(), tidings.FeedQuery{Cursor: cursor})
		return tidings.HasCode(err, tidings.CodeCursorExpired)
	})
	env.receiver.startProcess()
	env.receiver.waitForMatches("changed=APPROVED new=PROPOSED unchanged=PROPOSED")
}
