// Package responsememory charges the memory of an HTTP response to its tenant, from the first database read until the last write.
package responsememory

import (
	"context"
	"sync"

	"github.com/tidings/tidings/internal/platform/fairshare"
)

const (
	// StepBytes is reserved before each step of a request, such as a query, whose result size is not known yet.
	StepBytes = 4 << 20
	// maxChargedBytes bounds one request's charge. A request that reads more is streaming, or discards what it reads.
	maxChargedBytes = 3 * StepBytes
	// maxUnchargedBytes is about the memory overhead of a connection.
	maxUnchargedBytes = 32 << 10
)

// An account is the response memory of one request.
type account struct {
	mu        sync.Mutex
	lease     *fairshare.Lease[string] // nil until the first step
	byteCount int
}

type contextKey struct{}

// RunStep reserves StepBytes of key's share of pool, runs step, and then keeps the byte count that it returns until the response is written.
// If ctx is not from TrackResponse, it keeps nothing.
func RunStep(ctx context.Context, pool *fairshare.Pool[string], key string, step func() (byteCount int, err error)) error {
	a, isTracked := ctx.Value(contextKey{}).(*account)
	if !isTracked {
		a = &account{}
		defer a.setByteCount(0)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.lease == nil {
		a.lease = pool.NewLease(key)
	}
	if err := a.lease.ResizeAmount(ctx, min(a.lease.GetAmount()+StepBytes, maxChargedBytes)); err != nil {
		return err
	}
	byteCount, err := step()
	a.byteCount += byteCount
	a.updateLease()
	return err
}

// DiscardResults releases what the earlier steps of ctx's request have kept. The request must no longer refer to their results.
func DiscardResults(ctx context.Context) {
	if a, isTracked := ctx.Value(contextKey{}).(*account); isTracked {
		a.setByteCount(0)
	}
}

func (a *account) setByteCount(byteCount int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byteCount = byteCount
	a.updateLease()
}

// updateLease does not wait, because the memory is already allocated.
func (a *account) updateLease() {
	if a.byteCount <= maxUnchargedBytes {
		a.lease.ReleaseAmount()
	} else if a.lease != nil {
		a.lease.ResizeWithinShare(min(a.byteCount, maxChargedBytes))
	}
}
