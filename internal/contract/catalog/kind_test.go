package catalog_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/platform/rawjson"
)

var reportTime = time.Date(2026, time.September, 26, 12, 0, 0, 0, time.UTC)

func getBuiltinKind(t *testing.T, name string) *condition.Kind {
	t.Helper()
	k, ok := parseCatalog(t, "").GetConditionKind(name)
	if !ok {
		t.Fatalf("no built-in condition kind %q", name)
	}
	return k
}

func parseObject(json string) rawjson.Object { return condition.ParseObject([]byte(json)) }

func applyReport(k *condition.Kind, s condition.State, data string) condition.Transition {
	return k.ApplyReport(s, condition.Report{ID: "c1", Data: []byte(data)}, reportTime)
}

func assertEvent(t *testing.T, actual condition.Transition, eventType, data string) {
	t.Helper()
	if actual.NextState.Type != eventType || string(actual.Data) != data {
		t.Errorf("type=%s data=%s, expected type=%s data=%s", actual.NextState.Type, actual.Data, eventType, data)
	}
}

func TestBuiltinKind_Alert_FiresRemindsAndResolves(t *testing.T) {
	k := getBuiltinKind(t, "alert")
	if id := k.NewID(); !regexp.MustCompile(`^ae_[0-9A-Z]{26}$`).MatchString(id) || !k.IsOrdered {
		t.Errorf("id=%s ordered=%v, expected a ULID with prefix ae_ and ordered=true", id, k.IsOrdered)
	}
	if k.ValidateReport(parseObject(`{"rule":"r","summary":"s"}`)) == nil || k.ValidateReport(parseObject(`{"rule":"r","summary":"s","url":"u"}`)) != nil {
		t.Error("expected the required fields to be exactly rule, summary and url")
	}
	opened := applyReport(k, condition.State{}, `{"rule":"r"}`)
	assertEvent(t, opened, "alert.firing", `{"rule":"r","state":"firing"}`)
	if applyReport(k, opened.NextState, `{"rule":"other"}`).IgnoredReason != tidings.IgnoredUnchanged {
		t.Error("a report with changed data was not ignored, expected alert to have no watched fields")
	}
	if !opened.NextState.GetDueTime().Equal(reportTime.Add(6 * time.Hour)) {
		t.Errorf("reminder is due at %v, expected 6h after the report", opened.NextState.GetDueTime())
	}
	assertEvent(t, k.ApplyClose(opened.NextState, nil, reportTime, reportTime), "alert.resolved", `{"rule":"r","state":"resolved"}`)
}

func TestBuiltinKind_Exposure_UpdatesRevokesAndExpires(t *testing.T) {
	k := getBuiltinKind(t, "exposure")
	if k.ValidateReport(parseObject(`{"customer_address_ref":"a"}`)) == nil || k.ValidateReport(parseObject(`{"customer_address_ref":"a","evidence_ref":"e"}`)) != nil {
		t.Error("expected the required fields to be exactly customer_address_ref and evidence_ref")
	}
	open := applyReport(k, condition.State{}, `{"stage":"A","severity":1}`).NextState
	assertEvent(t, applyReport(k, open, `{"stage":"B","severity":1}`), "exposure.match", `{"stage":"B","severity":1}`)
	assertEvent(t, applyReport(k, open, `{"stage":"A","severity":2}`), "exposure.match", `{"stage":"A","severity":2}`)
	assertEvent(t, k.ApplyClose(open, nil, reportTime, reportTime), "exposure.revoked", `{"stage":"REVOKED","severity":1}`)
	if k.ValidateClose(parseObject(`{"stage":"STALE"}`)) != nil || k.ValidateClose(parseObject(`{"stage":"CLEARED"}`)) == nil {
		t.Error("expected a close to accept stage=STALE and reject stage=CLEARED")
	}
	open.ExpiresAt = reportTime.Add(time.Hour)
	assertEvent(t, k.ApplyTimers(open, open.ExpiresAt), "exposure.revoked", `{"stage":"EXPIRED","severity":1}`)
}

func TestBuiltinKind_Coverage_EmitsStatusChanges(t *testing.T) {
	k := getBuiltinKind(t, "coverage")
	for status, isAllowed := range map[string]bool{"unobservable": true, "lagging": true, "unverified": true, "observable": false} {
		if err := k.ValidateReport(parseObject(`{"status":"` + status + `"}`)); (err == nil) != isAllowed {
			t.Errorf("status=%s: err=%v, expected isAllowed=%t", status, err, isAllowed)
		}
	}
	open := applyReport(k, condition.State{}, `{"status":"lagging"}`).NextState
	assertEvent(t, applyReport(k, open, `{"status":"unverified"}`), "coverage.health_changed", `{"status":"unverified"}`)
	assertEvent(t, k.ApplyClose(open, nil, reportTime, reportTime), "coverage.health_changed", `{"status":"observable"}`)
}
