package conditions_test

import (
	"maps"
	"slices"
)

// The reference model implements the built-in kinds as docs/conditions.md describes them, and shares no code with the server.
// Its times are minutes since the start of a run.

const (
	unsetMinute             = 1 << 30
	reminderIntervalMinutes = 6 * 60
)

type dataFields = map[string]any

type modelKind struct {
	openType, closeType     string
	watchedFields           []string
	openFields, closeFields dataFields
	expireFields            dataFields
	hasReminders            bool
}

var modelKinds = map[string]modelKind{
	"alert": {openType: "alert.firing", closeType: "alert.resolved", hasReminders: true,
		openFields: dataFields{"state": "firing"}, closeFields: dataFields{"state": "resolved"}, expireFields: dataFields{"expired": true}},
	"exposure": {openType: "exposure.match", closeType: "exposure.revoked", watchedFields: []string{"stage", "severity"},
		closeFields: dataFields{"stage": "REVOKED"}, expireFields: dataFields{"stage": "EXPIRED"}},
	"coverage": {openType: "coverage.health_changed", closeType: "coverage.health_changed", watchedFields: []string{"status"},
		closeFields: dataFields{"status": "observable"}},
}

type modelEvent struct {
	Type           string
	OpeningNumber  int // from 1, per condition
	IsBaseline     bool
	Data           dataFields
	DestinationIDs []string
}

// A modelDestination subscribes to eventType, or to all types if that is empty.
type modelDestination struct {
	eventType        string
	receivesBaseline bool
}

type modelCondition struct {
	modelKind
	kind, key    string
	destinations map[string]modelDestination

	isOpen, isBaseline                  bool
	openingCount                        int
	data                                dataFields
	lastReportedAt, expiresAt, remindAt int
	recipients                          map[string]bool
	events                              []modelEvent
}

func mergeFields(layers ...dataFields) dataFields {
	merged := dataFields{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// recordTimestamp records the time of a report or close, and returns false if it is stale.
// occurredAt is unsetMinute if the request had none.
func (c *modelCondition) recordTimestamp(occurredAt, now int) bool {
	if occurredAt == unsetMinute {
		occurredAt = max(now, c.lastReportedAt)
	}
	if occurredAt < c.lastReportedAt {
		return false
	}
	c.lastReportedAt = occurredAt
	return true
}

// applyReport returns the reason why the report was ignored, or "" if it emitted an event.
func (c *modelCondition) applyReport(data dataFields, isBaseline bool, occurredAt, expiresAt, now int) string {
	if !c.recordTimestamp(occurredAt, now) {
		return "stale"
	}
	hasChanged := slices.ContainsFunc(c.watchedFields, func(name string) bool { return c.data[name] != data[name] })
	c.data, c.expiresAt = mergeFields(data, c.openFields), expiresAt
	if c.isOpen && !hasChanged {
		c.isBaseline = c.isBaseline && isBaseline
		return "unchanged"
	}
	if !c.isOpen {
		c.isOpen, c.recipients = true, map[string]bool{}
		c.openingCount++
	}
	c.isBaseline = isBaseline
	c.emitOpenEvent(now)
	return ""
}

func (c *modelCondition) emitOpenEvent(now int) {
	c.remindAt = unsetMinute
	if c.hasReminders {
		c.remindAt = now + reminderIntervalMinutes
	}
	c.emitEvent(modelEvent{Type: c.openType, IsBaseline: c.isBaseline, Data: c.data})
}

func (c *modelCondition) applyClose(closeData dataFields, occurredAt, now int) string {
	if !c.recordTimestamp(occurredAt, now) {
		return "stale"
	}
	if !c.isOpen {
		return "not_open"
	}
	c.isOpen = false
	c.emitEvent(modelEvent{Type: c.closeType, Data: mergeFields(c.data, c.closeFields, closeData)})
	return ""
}

func (c *modelCondition) runTimers(now int) {
	switch {
	case c.isOpen && c.expiresAt <= now:
		closeData := mergeFields(c.expireFields)
		if c.kind == "alert" {
			closeData["summary"] = c.data["summary"].(string) + " (expired: no longer reported)"
		}
		c.applyClose(closeData, max(c.expiresAt, c.lastReportedAt), now)
	case c.isOpen && c.remindAt <= now:
		c.emitOpenEvent(now)
	}
}

func (c *modelCondition) emitEvent(event modelEvent) {
	for _, id := range slices.Sorted(maps.Keys(c.destinations)) {
		destination := c.destinations[id]
		isSubscribed := (destination.eventType == "" || destination.eventType == event.Type) && (destination.receivesBaseline || !event.IsBaseline)
		if isSubscribed || (!c.isOpen && c.recipients[id]) {
			event.DestinationIDs, c.recipients[id] = append(event.DestinationIDs, id), true
		}
	}
	event.OpeningNumber = c.openingCount
	c.events = append(c.events, event)
}
