//go:build linux

package faults

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"time"

	"github.com/tidings/tidings"
)

// runConfigChanges rotates secrets and suppresses subjects at random. In every second iteration it first pauses the tenant's
// destinations so that deliveries accumulate: the change must also apply to those, though they were stored before it.
func (r *testRun) runConfigChanges() {
	random := mathrand.New(mathrand.NewPCG(r.seed, 1))
	for ; !r.isLoadStopped.Load(); time.Sleep(100 * time.Millisecond) {
		t, shouldPause := r.tenants[random.IntN(tenantCount)], r.appliedChangeCount.Load()%2 == 0
		if shouldPause {
			r.setDestinationStates(t, tidings.Paused)
			t.runLocked(func() { t.pausedFrom = t.getWatermark() })
			time.Sleep(400 * time.Millisecond)
		}
		r.rotateSecret(t.destinations[random.IntN(len(t.destinations))])
		r.suppressSubject(t, random.IntN(streamCount))
		if shouldPause {
			t.runLocked(func() { t.pausedFrom = nil })
			r.setDestinationStates(t, tidings.Active)
		}
		r.appliedChangeCount.Add(1)
	}
}

func (t *tenant) runLocked(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fn()
}

func (r *testRun) setDestinationStates(t *tenant, state tidings.DestinationState) {
	for _, d := range t.destinations {
		r.callWithRetry(t, sequentialTimeout, func(ctx context.Context, c *tidings.Client) error {
			_, err := c.ChangeDestination(ctx, string(d.behavior), tidings.DestinationChange{State: &state})
			return err
		})
	}
}

func (r *testRun) rotateSecret(d *destination) {
	t, key := d.tenant, rand.Text()
	t.runLocked(func() { d.isRotating = true })
	var rotated tidings.Secret
	r.callWithRetry(t, sequentialTimeout, func(ctx context.Context, c *tidings.Client) (err error) {
		rotated, err = c.RotateSecret(tidings.WithIdempotencyKey(ctx, key), string(d.behavior), tidings.Rotation{Overlap: new(tidings.Duration)})
		return err
	})
	t.runLocked(func() {
		d.secrets, d.isRotating = append(d.secrets, signingSecret{rotated.SigningSecret, t.getWatermark()}), false
		for _, request := range d.unverifiedRequests {
			r.verifySignature(d, request)
		}
		d.unverifiedRequests = nil
	})
}

// suppressSubject suppresses the current subject of stream, unless it is already suppressed.
func (r *testRun) suppressSubject(t *tenant, stream int) {
	var subject string
	s := &suppression{}
	t.runLocked(func() {
		if next := (event{t.name, stream, t.startedCounts[stream]/10*10 + 3}); !t.isSuppressionRequested(next) {
			subject, s.requestedFrom = next.getSubject(), t.acknowledgedCounts
			t.suppressions[subject] = s
		}
	})
	if subject == "" {
		return
	}
	r.callWithRetry(t, sequentialTimeout, func(ctx context.Context, c *tidings.Client) error {
		_, err := c.Suppress(ctx, tidings.NewSuppression{Subject: subject})
		return err
	})
	t.runLocked(func() { s.effectiveFrom, s.acknowledgedAt = t.getWatermark(), time.Now() })
}
