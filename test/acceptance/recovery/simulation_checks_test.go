package recovery_test

import (
	"math"
	"slices"

	"github.com/tidings/tidings"
)

func (record suppressionRecord) coversEvent(event *publishedEvent) bool {
	return slices.Contains(event.Subjects, record.Subject) && (record.AllTenants || record.tenant == event.Tenant)
}

// isRequired reports whether every read session whose range includes event must return it.
func (sim *simulation) isRequired(event *publishedEvent) bool {
	return event.Classification != tidings.Baseline && !slices.ContainsFunc(sim.suppressions, func(record suppressionRecord) bool { return record.coversEvent(event) })
}

// isForbidden reports whether event must be absent from a page that was requested and received at the given logical times.
func (sim *simulation) isForbidden(event *publishedEvent, requestedAt, receivedAt int64) bool {
	return event.Classification == tidings.Baseline || slices.ContainsFunc(sim.suppressions, func(record suppressionRecord) bool {
		isReadDuring := requestedAt > record.endedAt && (record.reversedAt == 0 || receivedAt < record.reversedAt)
		isPublishedDuring := event.startedAt > record.endedAt && event.endedAt < record.reversedAt
		return record.coversEvent(event) && (isReadDuring || isPublishedDuring)
	})
}

func (sim *simulation) verifySessions() {
	readCount := 0
	for i, session := range sim.sessions {
		readCount += len(session.ids)
		sim.verifyReturnedEvents(session)
		sim.verifyNoSkippedEvents(session)
		for _, other := range sim.sessions[:i] {
			sim.verifyConsistentOrder(session, other)
		}
	}
	sim.t.Logf("seed %d: %d events published, %d read in %d sessions", *seed, len(sim.events), readCount, len(sim.sessions))
	if readCount == 0 {
		sim.t.Error("no session read an event")
	}
}

func (sim *simulation) verifyReturnedEvents(session *readSession) {
	isReturned, maxStartedAt := map[string]bool{}, int64(0)
	for i, id := range session.ids {
		switch event := sim.events[id]; {
		case event == nil || event.Tenant != session.tenant || sim.isForbidden(event, session.requestTimes[i], session.responseTimes[i]):
			sim.t.Errorf("event %s was returned to a reader of tenant %s, expected it to be hidden", id, session.tenant)
		case isReturned[id]:
			sim.t.Errorf("event %s was returned twice", id)
		case event.endedAt < maxStartedAt:
			sim.t.Errorf("event %s was returned after an event that was published later", id)
		default:
			isReturned[id], maxStartedAt = true, max(maxStartedAt, event.startedAt)
		}
	}
}

// verifyNoSkippedEvents reports missing events that were certainly committed between the start and the end of session.
func (sim *simulation) verifyNoSkippedEvents(session *readSession) {
	lowerBound, upperBound := int64(math.MaxInt64), int64(0)
	isReturned := map[string]bool{}
	for _, id := range session.ids {
		if event := sim.events[id]; event != nil {
			isReturned[id], lowerBound, upperBound = true, min(lowerBound, event.endedAt), max(upperBound, event.startedAt)
		}
	}
	if session.isFromStart {
		lowerBound = 0
	}
	if session.isComplete {
		upperBound = math.MaxInt64
	}
	for id, event := range sim.events {
		if event.Tenant == session.tenant && sim.isRequired(event) && event.startedAt > lowerBound && event.endedAt < upperBound && !isReturned[id] {
			sim.t.Errorf("event %s was skipped", id)
		}
	}
}

// verifyConsistentOrder checks that two sessions read the same events in the same order where they overlap, which also covers concurrent commits.
func (sim *simulation) verifyConsistentOrder(a, b *readSession) {
	listRequiredIDs := func(session *readSession) []string {
		return slices.DeleteFunc(slices.Clone(session.ids), func(id string) bool { return sim.events[id] == nil || !sim.isRequired(sim.events[id]) })
	}
	first, second := listRequiredIDs(a), listRequiredIDs(b)
	i := slices.IndexFunc(first, func(id string) bool { return slices.Contains(second, id) })
	if i < 0 {
		return
	}
	j := slices.Index(second, first[i])
	if overlapLength := min(len(first)-i, len(second)-j); min(i, j) > 0 || !slices.Equal(first[i:i+overlapLength], second[j:j+overlapLength]) {
		sim.t.Errorf("two sessions read different sequences around event %s", first[i])
	}
}
