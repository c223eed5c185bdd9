package console

import (
	"time"

	"github.com/tidings/tidings"
)

func (rc *requestContext) showDestinations() error {
	page, err := rc.service.ListDestinationSummaries(rc.getContext(), rc.caller, rc.getPaging())
	if err != nil {
		return err
	}
	return rc.renderPage("destinations", page)
}

type destinationData struct {
	Destination       tidings.Destination
	IsSigned          bool
	Activity          activity
	Deliveries        deliveryTable
	Counts            tidings.DeliveryCounts
	TestEventTypes    []string
	DefaultOverlap    tidings.Duration // of a secret rotation
	FilterJSON        string
	UnknownEventTypes []string // only after a save
}

func (rc *requestContext) showDestination() error {
	d, err := rc.service.GetDestination(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	data := destinationData{Destination: d, IsSigned: rc.getKindDescriptor(d.Kind).IsSigned,
		TestEventTypes: rc.listTestEventTypes(), FilterJSON: formatFilter(d.Filter)}
	if noticeKey := rc.Form.GetValue(noticeParameter); noticeKey == "added" || noticeKey == "saved" {
		data.UnknownEventTypes = rc.listUnknownEventTypes(d)
	}
	if data.Activity, err = rc.loadActivity(d.ID); err != nil {
		return err
	}
	if data.Counts, err = rc.service.CountDeliveries(rc.getContext(), rc.caller, d.ID, tidings.TimeRange{Since: rc.service.GetTime().Add(-24 * time.Hour)}); err != nil {
		return err
	}
	recentDeliveries, err := rc.service.ListDeliveries(rc.getContext(), rc.caller,
		tidings.DeliveryQuery{Destination: d.ID, Limit: previewRowCount})
	if err != nil {
		return err
	}
	data.Deliveries = rc.buildDeliveryTable(recentDeliveries.Data)
	if profile, ok := rc.service.GetCatalog().GetProfile(d.Profile); ok {
		data.DefaultOverlap = tidings.Duration(profile.Overlap)
	}
	return rc.renderPage("destination", data)
}

func (rc *requestContext) setDestinationState() error {
	previous, err := rc.service.GetDestination(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	state := tidings.DestinationState(rc.Form.GetValue("state"))
	if _, err := rc.service.UpdateDestination(rc.getContext(), rc.caller, rc.getPathID(), tidings.DestinationChange{State: &state}); err != nil {
		return err
	}
	noticeKey := string(state)
	if state == tidings.Active && previous.State == tidings.Active { // only a change of state reschedules pending deliveries
		noticeKey = "already-active"
	}
	return rc.redirectWithNotice(rc.buildResourceURL("destinations", rc.getPathID(), rc.GetTenant()), noticeKey)
}

func (rc *requestContext) testDestination() error {
	delivery, err := rc.service.TestDestination(rc.getContext(), rc.caller, rc.getPathID(), tidings.Test{EventType: rc.Form.GetValue("eventType")})
	if err != nil {
		return err
	}
	return rc.redirectTo(rc.buildResourceURL("deliveries", delivery.ID, delivery.Tenant))
}

func (rc *requestContext) rotateSecret() error {
	d, err := rc.service.GetDestination(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	rotation := tidings.Rotation{SigningSecret: rc.Form.GetValue("signingSecret")}
	if rc.Form.HasValueOrError("overlap") {
		rotation.Overlap = new(rc.Form.parseDuration("overlap"))
	}
	if err := rc.Form.getError(); err != nil {
		return err
	}
	secret, err := rc.service.RotateSecret(rc.getContext(), rc.withIdempotencyKey(rc.caller), d.ID, rotation)
	if err != nil {
		return err
	}
	d.SigningSecret, d.PublicKey, d.OverlapUntil = secret.SigningSecret, secret.PublicKey, secret.OverlapUntil
	return rc.renderSecret("Secret rotated", d)
}

type secretData struct {
	Title             string
	UnknownEventTypes []string
	Destination       tidings.Destination
}

// renderSecret responds to the POST without a redirect, so that the secret is never in a URL, cookie or cache.
func (rc *requestContext) renderSecret(title string, d tidings.Destination) error {
	return rc.renderPage("secret", secretData{Title: title, Destination: d, UnknownEventTypes: rc.listUnknownEventTypes(d)})
}

func (rc *requestContext) deleteDestination() error {
	if err := rc.service.DeleteDestination(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/destinations"), "deleted")
}
