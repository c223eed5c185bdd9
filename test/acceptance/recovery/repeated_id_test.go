package recovery_test

import (
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func TestPublish_RepeatedIDWithOtherSubjects_Returns409(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		for id, subjects := range map[string]struct{ first, repeated []string }{
			"added":    {nil, []string{"bob"}},
			"omitted":  {[]string{"bob"}, nil},
			"replaced": {[]string{"ann"}, []string{"bob"}},
			"superset": {[]string{"ann"}, []string{"ann", "bob"}},
			"subset":   {[]string{"ann", "bob"}, []string{"ann"}},
		} {
			batch := []tidings.Event{newEventWithSubjects(id, subjects.first...), newEventWithSubjects(id, subjects.repeated...)}
			assertProblem(t, getError(acme.PublishBatch(t.Context(), batch)), 409, tidings.CodeConflict)
			PublishEvent(t, acme, batch[0])
			assertProblem(t, getError(acme.Publish(t.Context(), batch[1])), 409, tidings.CodeConflict)
		}
	})
}

func TestPublish_RepeatedIDWithSameSubjectSet_IsDuplicate(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		PublishEvent(t, acme, newEventWithSubjects("e", "ann", "bob", "ann"))
		for _, subjects := range [][]string{{"ann", "bob"}, {"bob", "ann", "bob"}} {
			if receipt := testutil.RequireValue(acme.Publish(t.Context(), newEventWithSubjects("e", subjects...)))(t); !receipt.Duplicate {
				t.Errorf("receipt for subjects=%v is %+v, expected a duplicate", subjects, receipt)
			}
		}
	})
}

func TestPublish_RepeatedIDWithOtherClassificationOrOrderingKey_Returns409(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		for id, batch := range map[string][]tidings.Event{
			"to-live":     {{Classification: tidings.Baseline}, {}},
			"to-baseline": {{Classification: tidings.Live}, {Classification: tidings.Baseline}},
			"key-added":   {{}, {OrderingKey: "a"}},
			"key-changed": {{OrderingKey: "a"}, {OrderingKey: "b"}},
		} {
			for i := range batch {
				batch[i].ID, batch[i].Type, batch[i].Data = id, "t", []byte(`{}`)
			}
			assertProblem(t, getError(acme.PublishBatch(t.Context(), batch)), 409, tidings.CodeConflict)
			PublishEvent(t, acme, batch[0])
			assertProblem(t, getError(acme.Publish(t.Context(), batch[1])), 409, tidings.CodeConflict)
			testutil.AssertEqual(t, "retry of "+id+" is a duplicate", testutil.RequireValue(acme.Publish(t.Context(), batch[0]))(t).Duplicate, true)
		}
		defaultClassEvent := tidings.Event{ID: "to-baseline", Type: "t", Data: []byte(`{}`)}
		testutil.AssertEqual(t, "retry with the default classification is a duplicate", testutil.RequireValue(acme.Publish(t.Context(), defaultClassEvent))(t).Duplicate, true)
	})
}
