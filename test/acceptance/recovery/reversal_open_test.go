package recovery_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/tidings/tidings"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

var exposureStatePattern = regexp.MustCompile(`REVOKED|LOW|HIGH`)

// assertReceivedStates compares each request's severity, or REVOKED for a close, in any order.
func assertReceivedStates(t *testing.T, client *tidings.Client, receiver *Receiver, expected ...string) {
	t.Helper()
	WaitForEmptyQueue(t, client)
	var states []string
	for _, request := range receiver.ListRequests() {
		states = append(states, slices.Max(exposureStatePattern.FindAllString(string(request.Body), -1)))
	}
	slices.Sort(states)
	assertIDs(t, "received states", states, slices.Sorted(slices.Values(expected))...)
}

func TestReverseSuppression_WithheldChange_EmitsCurrentStateOnce(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		_, receiver := CreateReceiverDestination(t, acme, activeSettings)
		reportExposure(t, acme, "changed", "LOW", "ann", "bob")
		reportExposure(t, acme, "unchanged", "LOW", "bob")
		WaitForEmptyQueue(t, acme)
		reverseAnn := suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})
		reverseBob := suppressSubject(t, s.Client, tidings.NewSuppression{Subject: "bob", AllTenants: true})
		reportExposure(t, acme, "changed", "HIGH")
		reverseAnn()
		assertReceivedStates(t, acme, receiver, "LOW", "LOW")
		reverseBob()
		assertReceivedStates(t, acme, receiver, "LOW", "LOW", "HIGH")
		suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})()
		assertReceivedStates(t, acme, receiver, "LOW", "LOW", "HIGH")

		runSuppression(t, acme, tidings.NewSuppression{Subject: "bob", Erase: true})
		assertFeed(t, acme, tidings.FeedQuery{})
	})
}

func TestReverseSuppression_WithheldOpening_EmitsCurrentState(t *testing.T) {
	for name, isPruned := range map[string]bool{"stored": false, "pruned": true} {
		t.Run(name, func(t *testing.T) {
			runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
				d, receiver := CreateReceiverDestination(t, acme, activeSettings)
				reverse := suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})
				reportExposure(t, acme, "k", "LOW", "ann")
				withheldID := *reportExposure(t, acme, "k", "HIGH").EventID
				if isPruned {
					s.AdvanceClock(100 * day)
					waitUntilPruned(t, acme, withheldID)
				}
				reverse()
				assertReceivedStates(t, acme, receiver, "HIGH")
				changeDestination(t, acme, d, tidings.DestinationChange{EventTypes: &[]string{"other"}})
				closeExposure(t, acme, "k")
				assertReceivedStates(t, acme, receiver, "HIGH", "REVOKED")
			})
		})
	}
}

func TestReverseSuppression_PartlyDeliveredOpening_IsEmittedToRemainingDestination(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		_, activeReceiver := CreateReceiverDestination(t, acme, activeSettings)
		paused, pausedReceiver := CreateReceiverDestination(t, acme, pausedSettings)
		openID := *reportExposure(t, acme, "k", "LOW", "ann").EventID
		WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: openID, State: tidings.Succeeded}, 1)
		suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})()
		changeDestination(t, acme, paused, activeSettings)
		assertReceivedStates(t, acme, activeReceiver, "LOW")
		assertReceivedStates(t, acme, pausedReceiver, "LOW")
	})
}
