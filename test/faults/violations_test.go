//go:build linux

package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

type guarantee string

const (
	durability            guarantee = "acknowledged events are durable"
	deliveryUniqueness    guarantee = "one delivery per event and destination"
	payloadIntegrity      guarantee = "payload bytes are preserved"
	configPropagation     guarantee = "every attempt uses the current configuration"
	noRedirects           guarantee = "redirects are never followed"
	destinationIsolation  guarantee = "a failing destination does not affect others"
	tenantProgress        guarantee = "a noisy tenant does not stop the others"
	feedCompleteness      guarantee = "the feed has no gaps"
	secretConfidentiality guarantee = "secrets are not logged or stored in plaintext"
	tenantIsolation       guarantee = "a tenant can access only its own data"
	failureVisibility     guarantee = "every failed delivery is recorded and replayable"
	keyOrdering           guarantee = "events that share an ordering key arrive in order"
	apiAvailability       guarantee = "the only API error is 503"
)

const maxExampleCount = 5

// A violationReport counts the violations of each guarantee, and keeps the first maxExampleCount messages.
type violationReport struct {
	mu       sync.Mutex
	counts   map[guarantee]int
	examples map[guarantee][]string
}

func newViolationReport() *violationReport {
	return &violationReport{counts: map[guarantee]int{}, examples: map[guarantee][]string{}}
}

func (v *violationReport) addViolation(g guarantee, format string, arguments ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.counts[g]++
	if v.counts[g] <= maxExampleCount {
		v.examples[g] = append(v.examples[g], fmt.Sprintf(format, arguments...))
	}
}

func (v *violationReport) hasViolation(g guarantee) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.counts[g] > 0
}

func (v *violationReport) formatViolations() (lines []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, g := range slices.Sorted(maps.Keys(v.counts)) {
		lines = append(lines, fmt.Sprintf("%q was violated %d times:\n  %s", g, v.counts[g], strings.Join(v.examples[g], "\n  ")))
	}
	return lines
}
