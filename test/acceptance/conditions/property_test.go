package conditions_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// A simulation applies the same steps to the model and to a new tenant. The clock advances by whole hours,
// and timestamps are at least 10 minutes from those, so the real duration of a run cannot affect the result.
type simulation struct {
	testTenant
	startedAt     time.Time
	currentMinute int
	conditions    []*modelCondition
	destinations  map[string]modelDestination
	receiverURL   string
}

func TestConditions_RandomOperations_MatchReferenceModel(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		url, runCount := st.NewReceiver(t).URL, 0
		rapid.Check(t, func(rt *rapid.T) {
			runCount++
			s := &simulation{testTenant: tenant.switchTenant(fmt.Sprint("run", runCount)), startedAt: tenant.getTime(), receiverURL: url, destinations: map[string]modelDestination{}}
			s.setProfile("standard")
			defer func() { testutil.RequireNoError(t, tenant.server.Client.DeleteTenant(t.Context(), s.name)) }()
			for _, name := range [][2]string{{"alert", "a"}, {"exposure", "a"}, {"exposure", "b/c"}, {"coverage", "a"}} {
				s.conditions = append(s.conditions, &modelCondition{modelKind: modelKinds[name[0]], kind: name[0], key: name[1], lastReportedAt: -unsetMinute, destinations: s.destinations})
			}
			rt.Repeat(map[string]func(*rapid.T){
				"report": s.runReportStep, "report (double weight)": s.runReportStep, "close": s.runCloseStep, "advance clock": s.runAdvanceClockStep, "subscribe": s.runSubscribeStep,
			})
			s.compareEvents(rt)
			s.compareOpenSet(rt)
		})
	})
}

func drawChoice[T any](rt *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(rt, label)
}

// drawTime draws one of offsets, in minutes from now, and returns that time for the model and for the server.
func (s *simulation) drawTime(rt *rapid.T, label string, offsets ...int) (int, time.Time) {
	offset := drawChoice(rt, label, offsets...)
	if offset == unsetMinute {
		return unsetMinute, time.Time{}
	}
	return s.currentMinute + offset, s.startedAt.Add(time.Duration(s.currentMinute+offset) * time.Minute)
}

func (s *simulation) runReportStep(rt *rapid.T) {
	i := rapid.IntRange(0, len(s.conditions)-1).Draw(rt, "key")
	condition, data := s.conditions[i], dataFields{"conditionIndex": fmt.Sprint(i), "note": drawChoice(rt, "note", "x", "y")}
	switch condition.kind {
	case "alert":
		data = mergeFields(data, dataFields{"rule": "r", "summary": drawChoice(rt, "summary", "down", "slow"), "url": "u"})
	case "exposure":
		data = mergeFields(data, dataFields{"customer_address_ref": "a", "evidence_ref": "e", "stage": drawChoice(rt, "stage", "PENDING", "CONFIRMED")},
			drawChoice(rt, "severity", nil, dataFields{"severity": "high"}))
	default:
		data["status"] = drawChoice(rt, "status", "unobservable", "lagging", "unverified")
	}
	occurredMinute, occurredAt := s.drawTime(rt, "occurredAt", unsetMinute, unsetMinute, -70, -20, -10, 10)
	expiryMinute, expiresAt := s.drawTime(rt, "expiresAt", unsetMinute, unsetMinute, 30, 90, 450)
	class := drawChoice(rt, "classification", "", tidings.Live, tidings.Baseline)
	actual := s.reportCondition(condition.kind, condition.key, tidings.Report{OccurredAt: occurredAt, ExpiresAt: expiresAt, Classification: class, Data: testutil.RequireValue(json.Marshal(data))(s.t)})
	compareTransition(rt, actual, condition.applyReport(data, class == tidings.Baseline, occurredMinute, expiryMinute, s.currentMinute))
}

func (s *simulation) runCloseStep(rt *rapid.T) {
	condition := s.conditions[rapid.IntRange(0, len(s.conditions)-1).Draw(rt, "key")]
	closeData := drawChoice(rt, "closeData", nil, dataFields{"note": "z"}, dataFields{"stage": "STALE"})
	occurredMinute, occurredAt := s.drawTime(rt, "occurredAt", unsetMinute, unsetMinute, -70, -10, 10)
	actual, err := s.getClient().CloseCondition(s.t.Context(), condition.kind, condition.key, tidings.Closing{OccurredAt: occurredAt, Data: testutil.RequireValue(json.Marshal(closeData))(s.t)})
	testutil.RequireNoError(s.t, err)
	compareTransition(rt, actual, condition.applyClose(closeData, occurredMinute, s.currentMinute))
}

func compareTransition(rt *rapid.T, actual tidings.Transition, expectedIgnored string) {
	if string(actual.Ignored) != expectedIgnored || (actual.EventID == nil) != (expectedIgnored != "") {
		rt.Fatalf("transition=%+v, expected Ignored=%q", actual, expectedIgnored)
	}
}

func (s *simulation) runAdvanceClockStep(rt *rapid.T) {
	hours := drawChoice(rt, "hours", 1, 5, 6, 13)
	s.server.AdvanceClock(time.Duration(hours) * time.Hour)
	s.currentMinute += 60 * hours
	s.runConditionTimers()
	for _, condition := range s.conditions {
		condition.runTimers(s.currentMinute)
	}
}

// runSubscribeStep creates or changes a destination. It is paused, because only routing is compared.
func (s *simulation) runSubscribeStep(rt *rapid.T) {
	id := drawChoice(rt, "destination", "d1", "d2", "d3")
	destination := modelDestination{drawChoice(rt, "type", "", "alert.firing", "exposure.match", "exposure.revoked", "other"), rapid.Bool().Draw(rt, "baseline")}
	types := slices.DeleteFunc([]string{destination.eventType}, func(name string) bool { return name == "" })
	change := tidings.DestinationChange{URL: &s.receiverURL, State: new(tidings.Paused), EventTypes: &types, Baseline: &destination.receivesBaseline}
	if _, exists := s.destinations[id]; exists {
		s.changeDestination(id, change)
	} else {
		testutil.RequireValue(s.getClient().CreateDestination(s.t.Context(), tidings.NewDestination{ID: id, DestinationChange: change}))(s.t)
	}
	s.destinations[id] = destination
}

func (s *simulation) compareEvents(rt *rapid.T) {
	destinationsByEvent := map[string][]string{}
	for _, delivery := range testutil.CollectAll(s.t, s.getClient().Deliveries(s.t.Context(), tidings.DeliveryQuery{})) {
		destinationsByEvent[delivery.EventID] = append(destinationsByEvent[delivery.EventID], delivery.DestinationID)
	}
	records := s.listEventRecords()
	for i, condition := range s.conditions {
		var actual []modelEvent
		var previousOccurredAt time.Time
		openingNumbers := map[string]int{}
		for _, record := range records {
			event := modelEvent{Type: record.Type, IsBaseline: record.Classification == tidings.Baseline, DestinationIDs: slices.Sorted(slices.Values(destinationsByEvent[record.ID]))}
			testutil.RequireNoError(s.t, json.Unmarshal(record.Data, &event.Data))
			if event.Data["conditionIndex"] != fmt.Sprint(i) {
				continue
			}
			if openingNumbers[record.ConditionID] == 0 {
				openingNumbers[record.ConditionID] = len(openingNumbers) + 1
			}
			if record.OccurredAt.UnixMilli() <= previousOccurredAt.UnixMilli() {
				rt.Fatalf("%s/%s: occurredAt=%v, expected it to be after the previous event's %v", condition.kind, condition.key, record.OccurredAt, previousOccurredAt)
			}
			event.OpeningNumber, previousOccurredAt = openingNumbers[record.ConditionID], record.OccurredAt
			actual = append(actual, event)
		}
		if !reflect.DeepEqual(actual, condition.events) {
			rt.Fatalf("%s/%s:\nserver %+v\nmodel  %+v", condition.kind, condition.key, actual, condition.events)
		}
	}
}

func (s *simulation) compareOpenSet(rt *rapid.T) {
	actual, expected := map[string]dataFields{}, map[string]dataFields{}
	for _, record := range testutil.CollectAll(s.t, s.getClient().ConditionRecords(s.t.Context(), tidings.ConditionQuery{Limit: 2})) {
		var data dataFields
		testutil.RequireNoError(s.t, json.Unmarshal(record.Data, &data))
		actual[record.Kind+"/"+record.Key] = data
	}
	for _, condition := range s.conditions {
		if condition.isOpen {
			expected[condition.kind+"/"+condition.key] = condition.data
		}
	}
	if !reflect.DeepEqual(actual, expected) {
		rt.Fatalf("open conditions:\nserver %v\nmodel  %v", actual, expected)
	}
}
