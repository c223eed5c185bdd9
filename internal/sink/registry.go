package sink

import (
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// A Registry is the drivers of a server, in the order in which their kinds are shown.
type Registry []Driver

// GetDriver returns the driver of kind, and reports whether there is one.
func (r Registry) GetDriver(kind tidings.Kind) (Driver, bool) {
	index := slices.IndexFunc(r, func(d Driver) bool { return d.GetDescriptor().Kind == kind })
	if index < 0 {
		return nil, false
	}
	return r[index], true
}

// GetDescriptor returns the descriptor of kind. The URL of an unregistered kind is treated as a credential.
func (r Registry) GetDescriptor(kind tidings.Kind) Descriptor {
	if driver, ok := r.GetDriver(kind); ok {
		return driver.GetDescriptor()
	}
	return Descriptor{Kind: kind, IsURLSecret: true}
}

// ListKinds returns every registered kind.
func (r Registry) ListKinds() []tidings.Kind {
	kinds := make([]tidings.Kind, len(r))
	for i, driver := range r {
		kinds[i] = driver.GetDescriptor().Kind
	}
	return kinds
}

// ListDefaultKinds returns the allowedKinds of a new tenant.
func (r Registry) ListDefaultKinds() []tidings.Kind {
	return slices.DeleteFunc(r.ListKinds(), func(kind tidings.Kind) bool { return !r.GetDescriptor(kind).IsAllowedByDefault })
}

// GetOrderingHash returns the ordering group of event at destination, or 0 if it is unordered there.
func (r Registry) GetOrderingHash(destination *domain.Destination, event *domain.Event) domain.OrderingHash {
	isUnorderedConditionEvent := event.OpenEventSeq != 0 && event.OrderingHash == 0
	if destination.Ordered || (isUnorderedConditionEvent && r.GetDescriptor(destination.Kind).OrdersConditionEvents) {
		return domain.TotalOrdering
	}
	return event.OrderingHash
}
