package cluster

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/store"
)

const (
	// stepTolerance is the largest difference between two readings that is not a step of the system clock.
	stepTolerance = time.Second
	// A step is adopted once it has lasted for its size divided by confirmationDivisor, within these bounds.
	confirmationDivisor = 1000
	minConfirmationTime = 10 * time.Second
	maxConfirmationTime = 10 * time.Minute

	// A step above largeStep is provisional for provisionalPeriod: retention ignores it, and its reversal needs no confirmation.
	largeStep         = 24 * time.Hour
	provisionalPeriod = time.Hour

	// maxUnconfirmedDowntime is the longest apparent downtime that does not delay the start by minConfirmationTime.
	maxUnconfirmedDowntime = 7 * 24 * time.Hour
	startPollInterval      = 100 * time.Millisecond
	saveInterval           = time.Minute
)

// A clockStep is a change of the system clock, and the local monotonic time at which it was observed or adopted.
type clockStep struct {
	size time.Duration
	at   time.Time
}

// A clockMonitor makes a single node's Clock follow those steps of the system clock that last.
// A suspend is a forward step, because it stops the monotonic clock. Only getRetentionTime is safe for concurrent use.
type clockMonitor struct {
	clock *Clock
	store *store.Store
	log   *slog.Logger

	unconfirmedStep clockStep
	provisionalStep atomic.Pointer[clockStep]
	unsavedStepBack time.Duration // not yet applied to the stored timers
	savedAt         time.Time     // local
}

// startClock compares the system clock with the time that the previous run stored, and then switches to the monotonic clock.
func (m *clockMonitor) startClock(ctx context.Context) error {
	lastTime, err := m.store.NewReader(ctx).GetLastClockTime()
	if err != nil {
		return err
	}
	isComparable := !lastTime.IsZero() && !m.clock.IsTrustedAtStart
	if isComparable {
		if err := m.waitForPlausibleTime(ctx, lastTime); err != nil {
			return err
		}
	}
	m.clock.origin.Store(new(m.clock.readLocalTime()))
	if isComparable {
		m.recordAdoptedStep(m.clock.GetTime().Sub(lastTime))
	}
	// A full disk must not prevent the start. The node's loop retries, and logs a failure.
	_ = m.saveTime(ctx)
	return nil
}

// waitForPlausibleTime waits up to minConfirmationTime for the system clock to be near lastTime.
func (m *clockMonitor) waitForPlausibleTime(ctx context.Context, lastTime time.Time) error {
	isPlausible := func(now time.Time) bool { return now.Sub(lastTime).Abs() <= maxUnconfirmedDowntime }
	startedAt := m.clock.readLocalTime()
	if !isPlausible(startedAt) {
		m.log.Warn("the system clock is far from the time of the last run; waiting in case it is corrected", "lastRun", lastTime, "timeout", minConfirmationTime)
	}
	for now := startedAt; !isPlausible(now) && now.Sub(startedAt) < minConfirmationTime; now = m.clock.readLocalTime() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(startPollInterval):
		}
	}
	return nil
}

// followSystemClock returns the step that it applied to the clock, or 0.
func (m *clockMonitor) followSystemClock() time.Duration {
	now := m.clock.readLocalTime()
	step := now.Round(0).Sub(m.clock.convertLocalTime(now))
	if step.Abs() <= stepTolerance {
		m.unconfirmedStep = clockStep{}
		return 0
	}
	if m.unconfirmedStep.size == 0 || (step-m.unconfirmedStep.size).Abs() > stepTolerance {
		m.unconfirmedStep = clockStep{step, now}
		m.log.Warn("the system clock stepped; ignoring the step unless it lasts", "step", step.Round(time.Second), "confirmationTime", computeConfirmationTime(step))
	}
	if !m.reversesProvisionalStep(step) && now.Sub(m.unconfirmedStep.at) < computeConfirmationTime(step) {
		return 0
	}
	m.unconfirmedStep = clockStep{}
	m.recordAdoptedStep(step) // first, so that retention never sees the step
	m.clock.offset.Add(int64(step))
	m.log.Warn("adopted the system clock's time", "step", step.Round(time.Second))
	return step
}

func computeConfirmationTime(step time.Duration) time.Duration {
	return min(max(step.Abs()/confirmationDivisor, minConfirmationTime), maxConfirmationTime).Round(time.Second)
}

func (m *clockMonitor) recordAdoptedStep(step time.Duration) {
	switch {
	case m.reversesProvisionalStep(step):
		m.provisionalStep.Store(nil)
	case step.Abs() > largeStep:
		m.provisionalStep.Store(&clockStep{step + max(0, m.getProvisionalStep()), m.clock.readLocalTime()})
	}
	m.unsavedStepBack += max(0, -step)
	m.savedAt = time.Time{}
}

func (m *clockMonitor) reversesProvisionalStep(step time.Duration) bool {
	provisional := m.getProvisionalStep()
	return (provisional + step).Abs() < provisional.Abs()/2
}

// getProvisionalStep returns 0 if no step is provisional.
func (m *clockMonitor) getProvisionalStep() time.Duration {
	if step := m.provisionalStep.Load(); step != nil && m.clock.readLocalTime().Sub(step.at) < provisionalPeriod {
		return step.size
	}
	return 0
}

func (m *clockMonitor) getRetentionTime() time.Time {
	return m.clock.GetTime().Add(-max(0, m.getProvisionalStep()))
}

// saveTime stores the clock's time every saveInterval and after a step, and moves the stored timers with a step back.
func (m *clockMonitor) saveTime(ctx context.Context) error {
	now := m.clock.readLocalTime()
	if now.Sub(m.savedAt) < saveInterval {
		return nil
	}
	err := m.store.RunTransaction(ctx, func(tx *store.Tx) error {
		if m.unsavedStepBack > 0 {
			tx.AdvanceTimers(m.unsavedStepBack)
		}
		tx.SaveClockTime()
		return nil
	})
	if err == nil {
		m.savedAt, m.unsavedStepBack = now, 0
	}
	return err
}
