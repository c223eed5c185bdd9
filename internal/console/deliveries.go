package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/service"
)

// A deliveryTable is a list of deliveries with their destinations.
type deliveryTable struct {
	Rows             []deliveryRow
	IsCrossTenant    bool
	HasReplayButtons bool
	HasEnableLinks   bool
	ReturnPath       string // the redirect target after a replay
}

type deliveryRow struct {
	tidings.Delivery
	Destination tidings.Destination // has no ID if it was deleted
}

func (rc *requestContext) buildDeliveryTable(deliveries []tidings.Delivery) deliveryTable {
	type destinationKey struct{ tenant, id string }
	table := deliveryTable{IsCrossTenant: rc.GetTenant() == "", HasEnableLinks: rc.caller.HasPermission(auth.ManageDestinations)}
	destinations := map[destinationKey]tidings.Destination{}
	for _, delivery := range deliveries {
		key := destinationKey{delivery.Tenant, delivery.DestinationID}
		if delivery.DestinationDeleted {
			table.Rows = append(table.Rows, deliveryRow{Delivery: delivery})
			continue
		}
		if _, isLoaded := destinations[key]; !isLoaded {
			destinations[key], _ = rc.getDeliveryDestination(delivery) // after an error, the row shows the destination's ID
		}
		table.Rows = append(table.Rows, deliveryRow{delivery, destinations[key]})
	}
	return table
}

// getDeliveryDestination returns a destination with no ID if it was deleted, because another may now have that ID.
func (rc *requestContext) getDeliveryDestination(delivery tidings.Delivery) (tidings.Destination, error) {
	if delivery.DestinationDeleted {
		return tidings.Destination{}, nil
	}
	caller, err := service.ScopeToTenant(rc.caller, delivery.Tenant)
	if err != nil {
		return tidings.Destination{}, err
	}
	return rc.service.GetDestination(rc.getContext(), caller, delivery.DestinationID)
}

func (rc *requestContext) parseDeliveryQuery() tidings.DeliveryQuery {
	since, until := rc.Form.parseTimeRange()
	return tidings.DeliveryQuery{
		Paging: rc.getPaging(), State: tidings.DeliveryState(rc.Form.GetValue("state")), Reason: tidings.Reason(rc.Form.GetValue("reason")),
		Destination: rc.Form.GetValue("destination"), Since: since, Until: until, Text: rc.Form.GetValue("q"), Preview: true,
	}
}

// BuildDestinationSelect returns a field whose options are the destinations of the request's tenant.
func (rc *requestContext) BuildDestinationSelect() (formField, error) {
	page, err := rc.service.ListDestinations(rc.getContext(), rc.caller, tidings.Paging{})
	optionPairs, selectedID := []string{"", "Any destination"}, rc.Form.GetValue("destination")
	for _, d := range page.Data {
		optionPairs = append(optionPairs, d.ID, getDisplayName(d))
	}
	if selectedID != "" && !slices.ContainsFunc(page.Data, func(d tidings.Destination) bool { return d.ID == selectedID }) {
		optionPairs = append(optionPairs, selectedID, selectedID)
	}
	return rc.Form.BuildSelect("destination", "Destination", "", optionPairs...), err
}

type deliveryListData struct {
	Deliveries     deliveryTable
	NextCursor     string
	SearchedBackTo time.Time
}

func (rc *requestContext) showDeliveries() error {
	query := rc.parseDeliveryQuery()
	if rc.getExportFormat() != "" {
		return rc.exportDeliveries(query)
	}
	page, err := rc.service.ListDeliveries(rc.getContext(), rc.caller, query)
	if err := rc.handleFilterError(err); err != nil {
		return err
	}
	return rc.renderPage("deliveries", deliveryListData{Deliveries: rc.buildDeliveryTable(page.Data), NextCursor: page.NextCursor, SearchedBackTo: page.SearchedBackTo})
}

type deliveryData struct {
	Delivery        tidings.Delivery
	Destination     tidings.Destination // has no ID if it was deleted
	TestEventType   string              // the delivery's event type, if the catalog has an example of it
	Timeline        []timelineEntry     // newest first
	SelectedAttempt *tidings.Attempt
	Request         service.SentRequest // of SelectedAttempt
}

type timelineEntry struct {
	tidings.Attempt
	// Position starts at 1. Unlike Attempt.Number, it is unique even after a crash.
	Position   int
	IsSelected bool
}

func (rc *requestContext) showDelivery() error {
	delivery, err := rc.service.GetDelivery(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	destination, err := rc.getDeliveryDestination(delivery)
	if err := rc.ignoreErrorCode(err, tidings.CodeNotFound); err != nil {
		return err
	}
	data := deliveryData{Delivery: delivery, Destination: destination}
	if slices.Contains(rc.listTestEventTypes(), delivery.EventType) {
		data.TestEventType = delivery.EventType
	}
	selectedIndex := cmp.Or(rc.Form.parseInt("attempt"), len(delivery.Attempts)) - 1
	for i, attempt := range slices.Backward(delivery.Attempts) {
		data.Timeline = append(data.Timeline, timelineEntry{Attempt: attempt, Position: i + 1, IsSelected: i == selectedIndex})
	}
	if selectedIndex >= 0 && selectedIndex < len(delivery.Attempts) {
		data.SelectedAttempt = &delivery.Attempts[selectedIndex]
		if data.Request, err = rc.service.RenderSentRequest(rc.getContext(), rc.caller, delivery.ID, selectedIndex); err != nil {
			return err
		}
	}
	return rc.renderPage("delivery", data)
}

// buildDeliveryReturnURL returns the URL of the list that submitted the form, or else of the delivery's page.
func (rc *requestContext) buildDeliveryReturnURL() string {
	if returnPath := rc.Form.GetValue("returnPath"); returnPath != "" {
		return rc.buildURL(addDefaultTenant(sanitizeRedirectTarget(returnPath), rc.caller.BoundTenant))
	}
	return rc.buildResourceURL("deliveries", rc.getPathID(), rc.GetTenant())
}

// replayDelivery applies only to the state that the page showed, so that a stale page cannot send a duplicate.
func (rc *requestContext) replayDelivery() error {
	shownState := cmp.Or(tidings.DeliveryState(rc.Form.GetValue("state")), tidings.Failed)
	delivery, isReplayed, err := rc.service.ReplayDeliveryInState(rc.getContext(), rc.caller, rc.getPathID(), shownState)
	if err != nil {
		return err
	}
	noticeKey := "already-queued"
	if isReplayed {
		noticeKey = "replayed"
	} else if delivery.State == tidings.Succeeded {
		noticeKey = "already-delivered"
	}
	return rc.redirectWithNotice(rc.buildDeliveryReturnURL(), noticeKey)
}

func (rc *requestContext) dismissDelivery() error {
	if _, err := rc.service.DismissDelivery(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.buildDeliveryReturnURL(), "dismissed")
}
