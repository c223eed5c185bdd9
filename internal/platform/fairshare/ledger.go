// Package fairshare divides a bounded resource among keys, such as tenants.
//
// A Ledger is the accounting and the admission rule. A Pool adds locking and waiting to it.
package fairshare

// thresholdFactor is the multiple of the free capacity that one key may hold. A sole key can therefore use 3/4 of the capacity,
// and n busy keys converge on 3/(3n+1) each, which leaves 1/(3n+1) for a key that arrives later.
const thresholdFactor = 3

// A Ledger records how much of a resource each key holds. It never blocks, and is not safe for concurrent use.
type Ledger[K comparable] struct {
	capacity, keyLimit, totalUsage int
	usageByKey                     map[K]int // has no zero values
}

// NewLedger returns a ledger with no usage.
func NewLedger[K comparable](capacity int) *Ledger[K] {
	return &Ledger[K]{capacity: capacity, keyLimit: capacity, usageByKey: map[K]int{}}
}

// GetCapacity returns the size of the resource.
func (l *Ledger[K]) GetCapacity() int { return l.capacity }

// GetTotalUsage returns the sum of the usage of all keys.
func (l *Ledger[K]) GetTotalUsage() int { return l.totalUsage }

// GetUsage returns the amount that key holds.
func (l *Ledger[K]) GetUsage(key K) int { return l.usageByKey[key] }

// GetHeadroom returns the largest amount that key can add and still hold at most thresholdFactor times the free capacity.
func (l *Ledger[K]) GetHeadroom(key K) int {
	usage := l.usageByKey[key]
	return max(0, min(l.keyLimit-usage, (thresholdFactor*(l.capacity-l.totalUsage)-usage)/(thresholdFactor+1)))
}

// CanAcquire reports whether key may add one item of size amount. The item must fit in the key's headroom,
// except that a key's only item may use all free capacity, and the ledger's only item may have any size.
func (l *Ledger[K]) CanAcquire(key K, amount int) bool { return l.canGrowItem(key, 0, amount) }

// canGrowItem is CanAcquire for adding amount to an item for which key already holds heldAmount.
func (l *Ledger[K]) canGrowItem(key K, heldAmount, amount int) bool {
	if l.usageByKey[key] == heldAmount {
		return l.totalUsage+amount <= l.capacity || l.totalUsage == heldAmount
	}
	return amount <= l.GetHeadroom(key)
}

// AddUsage charges amount to key, whether or not CanAcquire permits it.
func (l *Ledger[K]) AddUsage(key K, amount int) {
	l.totalUsage += amount
	if usage := l.usageByKey[key] + amount; usage != 0 {
		l.usageByKey[key] = usage
	} else {
		delete(l.usageByKey, key)
	}
}

// RemoveUsage reverses AddUsage.
func (l *Ledger[K]) RemoveUsage(key K, amount int) { l.AddUsage(key, -amount) }
