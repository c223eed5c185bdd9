package recovery_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func TestBaselineEvents_WithoutOptIn_AreExcludedFromDeliveryAndFeed(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		defaultDestination, defaultReceiver := CreateReceiverDestination(t, acme, activeSettings)
		receipt := testutil.RequireValue(acme.Publish(t.Context(), tidings.Event{ID: "a", Type: "t", Classification: tidings.Baseline, Data: []byte(`{}`)}))(t)
		if receipt.Deliveries != 0 || len(listDeliveries(t, acme, tidings.DeliveryQuery{})) > 0 {
			t.Errorf("receipt of a baseline event=%+v, expected no deliveries", receipt)
		}
		baselineDestination, baselineReceiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Baseline: new(true)})
		PublishEvent(t, acme, tidings.Event{ID: "b", Classification: tidings.Baseline})
		publishWithIDs(t, acme, "live")
		if replay := runReplay(t, acme, tidings.ReplayRange{Include: tidings.IncludeMissing}); replay.Count != 0 {
			t.Errorf("%d baseline events were replayed as missing, expected 0", replay.Count)
		}
		WaitForEmptyQueue(t, acme)
		assertIDs(t, "delivered with Baseline=false", listReceivedIDs(defaultReceiver), "live")
		assertIDs(t, "delivered with Baseline=true", listReceivedIDs(baselineReceiver), "b", "live")

		assertFeed(t, acme, tidings.FeedQuery{}, "live")
		assertFeed(t, acme, tidings.FeedQuery{Baseline: true}, "a", "b", "live")
		assertFeed(t, acme, tidings.FeedQuery{Destination: defaultDestination.ID}, "live")
		assertFeed(t, acme, tidings.FeedQuery{Destination: baselineDestination.ID}, "a", "b", "live")
		for class, expected := range map[tidings.Classification][]string{"": {"live", "b", "a"}, tidings.Baseline: {"b", "a"}, tidings.Live: {"live"}} {
			assertIDs(t, "list of "+string(class), parseEventIDs(testutil.CollectAll(t, acme.Events(t.Context(), tidings.EventQuery{Classification: class}))), expected...)
		}
	})
}

func publishWithNovelty(t *testing.T, client *tidings.Client, id, channel string, subjects ...string) {
	t.Helper()
	PublishEvent(t, client, tidings.Event{ID: id, Subjects: subjects, Novelty: map[string]string{"channel": channel}})
}

func assertNoveltyLabels(t *testing.T, client *tidings.Client, id string, expected ...string) {
	t.Helper()
	var event struct {
		Novelty []struct {
			Label string `json:"label"`
		} `json:"novelty"`
	}
	testutil.RequireNoError(t, json.Unmarshal(testutil.RequireValue(client.Event(t.Context(), id, ""))(t), &event))
	var labels []string
	for _, entry := range event.Novelty {
		labels = append(labels, entry.Label)
	}
	assertIDs(t, "labels of "+id, labels, expected...)
}

func TestNovelty_Labels_AppearOnlyInSingleEventRead(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Profile: new("mosaic")})
		publishWithNovelty(t, s.Client.For("other"), "x", "v9")
		PublishEvent(t, s.Client.For("other"), tidings.Event{Novelty: map[string]string{"video": "v9"}})
		PublishEvent(t, acme, tidings.Event{ID: "old", Classification: tidings.Baseline, Novelty: map[string]string{"channel": "UC1", "tag": "v9"}})
		PublishEvent(t, acme, tidings.Event{ID: "new", Novelty: map[string]string{"video": "v9", "channel": "UC1"}})
		assertNoveltyLabels(t, acme, "old", "first", "first")
		assertNoveltyLabels(t, acme, "new", "repeat", "first")

		var envelope struct {
			Data jsontext.Value `json:"data"`
		}
		testutil.RequireNoError(t, json.Unmarshal(receiver.WaitForRequest().Body, &envelope))
		const noveltyJSON = `"novelty":[{"grain":"channel","value":"UC1"},{"grain":"video","value":"v9"}]`
		feedEvents, _ := readFeed(t, acme, tidings.FeedQuery{})
		for _, event := range []jsontext.Value{envelope.Data, feedEvents[0], testutil.CollectAll(t, acme.Events(t.Context(), tidings.EventQuery{}))[0]} {
			if !strings.Contains(string(event), noveltyJSON) {
				t.Errorf("%s does not contain %s", event, noveltyJSON)
			}
		}
		labelledEvent := string(testutil.RequireValue(acme.Event(t.Context(), "new", d.ID))(t))
		if strings.NewReplacer(`,"label":"first"`, "", `,"label":"repeat"`, "").Replace(labelledEvent) != string(envelope.Data) {
			t.Errorf("read event=%s delivered event=%s, expected them to differ only in labels", labelledEvent, envelope.Data)
		}
	})
}

func TestNovelty_AfterPruning_KeepsOneRowPerValue(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		ids := publishCopies(t, acme, 5, tidings.Event{ID: "e", Subjects: []string{"ann"}, Novelty: map[string]string{"channel": "UC1"}})
		assertNoveltyLabels(t, acme, ids[0], "first")
		assertNoveltyLabels(t, acme, ids[1], "repeat")
		s.AdvanceClock(31 * day)
		waitUntilPruned(t, acme, slices.Max(ids))
		if counts := openDatabase(t, s).countRowsByTable(); counts["novelty"] != 1 {
			t.Errorf("row counts after pruning=%v, expected 1 novelty row", counts)
		}
		publishWithNovelty(t, acme, "again", "UC1")
		assertNoveltyLabels(t, acme, "again", "repeat")
	})
}

func TestNovelty_AfterErasure_RemovesOnlyErasedSubjectValues(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		publishWithNovelty(t, acme, "pruned", "old", "ann")
		s.AdvanceClock(31 * day)
		waitUntilPruned(t, acme, "pruned")
		publishWithNovelty(t, acme, "own", "own", "ann")
		publishWithNovelty(t, acme, "shared-by-ann", "shared", "ann")
		publishWithNovelty(t, acme, "shared-by-bob", "shared", "bob")
		runSuppression(t, acme, tidings.NewSuppression{Subject: "ann", Erase: true})

		assertNoveltyLabels(t, acme, "shared-by-bob", "first")
		for channel, expected := range map[string]string{"old": "first", "own": "first", "shared": "repeat"} {
			id := fmt.Sprint("later-", channel)
			publishWithNovelty(t, acme, id, channel)
			assertNoveltyLabels(t, acme, id, expected)
		}
	})
}
