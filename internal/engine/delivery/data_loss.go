package delivery

import "github.com/tidings/tidings/internal/domain"

// WouldLoseData reports whether a request for event would lack part of its data. A publish rejects such an event, so this
// follows a profile change, or a replay to another destination.
func (p *PreparedDestination) WouldLoseData(event *domain.Event) bool {
	return p.Descriptor.IsSigned && p.Profile.CanLoseData() && p.Profile.FindDataLoss(event.ToProfileEvent()) != nil
}
