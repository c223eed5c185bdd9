package fairshare

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func requireLease(t *testing.T, p *Pool[string], key string, amount int) *Lease[string] {
	t.Helper()
	lease, err := p.AcquireLease(t.Context(), key, amount)
	if err != nil {
		t.Errorf("AcquireLease(%s, %d): %v", key, amount, err)
	}
	return lease
}

func TestPool_KeysWithEqualUsage_Alternate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool[string]("readers", 1, time.Minute)
		first := requireLease(t, p, "noisy", 1)
		var order []string
		for _, key := range []string{"noisy", "noisy", "noisy", "quiet"} {
			go func() {
				defer requireLease(t, p, key, 1).ReleaseAmount()
				order = append(order, key)
			}()
			synctest.Wait()
		}
		first.ReleaseAmount()
		synctest.Wait()
		if expected := []string{"noisy", "quiet", "noisy", "noisy"}; !slices.Equal(order, expected) {
			t.Errorf("order=%v, expected %v", order, expected)
		}
	})
}

func TestPool_LargeItemWaits_KeysWithUsageGiveUpCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool[string]("memory", 100, time.Minute)
		held := requireLease(t, p, "noisy", 50)
		go func() { requireLease(t, p, "quiet", 60) }()
		synctest.Wait()
		if _, err := p.TryAcquireLease("noisy", 1); err == nil {
			t.Error("TryAcquireLease overtook a waiting key that has less usage")
		}
		held.ShrinkAmount(40)
		synctest.Wait()
		if actual, expected := p.GetStats(), (Stats{"memory", 100, 100, 1, 1}); actual != expected {
			t.Errorf("stats=%+v, expected %+v", actual, expected)
		}
	})
}

func TestPool_TimeoutOrCancellation_LeavesNoUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool[string]("memory", 4, time.Minute)
		held := requireLease(t, p, "a", 3)
		_, err := p.AcquireLease(t.Context(), "a", 1)
		if exhausted, ok := errors.AsType[*ExhaustedError](err); !ok || exhausted.Resource != "memory" {
			t.Errorf("err=%v, expected an ExhaustedError for memory", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := p.AcquireLease(ctx, "a", 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("err=%v, expected the error of the context", err)
		}
		held.ReleaseAmount()
		held.ReleaseAmount()
		if usage := p.GetStats().Usage; usage != 0 || len(p.queues) != 0 {
			t.Errorf("usage=%d, queueCount=%d, expected 0", usage, len(p.queues))
		}
	})
}

func TestPool_TooManyWaiters_RejectsImmediately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool[string]("readers", 1, time.Minute)
		held := requireLease(t, p, "a", 1)
		for range maxWaitersPerKey {
			go func() { requireLease(t, p, "a", 1).ReleaseAmount() }()
		}
		synctest.Wait()
		startedAt := time.Now()
		if _, err := p.AcquireLease(t.Context(), "a", 1); err == nil || time.Since(startedAt) > 0 {
			t.Errorf("err=%v after %s, expected an immediate rejection", err, time.Since(startedAt))
		}
		held.ReleaseAmount()
		synctest.Wait()
	})
}

func TestPool_GrowingLeases_AllFinishWithinCapacityPlusOneItem(t *testing.T) {
	const capacity, itemSize = 64, 16
	synctest.Test(t, func(t *testing.T) {
		p := NewPool[string]("memory", capacity, time.Hour)
		var realUsage atomic.Int64
		var workers sync.WaitGroup
		for i := range 60 {
			workers.Go(func() {
				lease := p.NewLease(string(rune('a' + i%10)))
				defer lease.ReleaseAmount()
				for amount := 1; amount <= itemSize; amount++ {
					if err := lease.ResizeAmount(t.Context(), amount); err != nil {
						t.Errorf("ResizeAmount(%d): %v", amount, err)
					}
					if usage := realUsage.Add(1); usage > capacity+itemSize {
						t.Errorf("usage=%d, expected at most %d", usage, capacity+itemSize)
					}
					time.Sleep(time.Millisecond)
				}
				realUsage.Add(-itemSize)
			})
		}
		workers.Wait()
		if usage := p.GetStats().Usage; usage != 0 || p.overdraftLease != nil {
			t.Errorf("usage=%d, overdraftLease=%v, expected none", usage, p.overdraftLease)
		}
	})
}
