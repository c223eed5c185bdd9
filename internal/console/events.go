package console

import "github.com/tidings/tidings"

type eventListData struct {
	Page      tidings.Page[tidings.EventRecord]
	TypeNames []string
}

func (rc *requestContext) showEvents() error {
	query := tidings.EventQuery{
		Text: rc.Form.GetValue("q"), Type: rc.Form.GetValue("type"), Classification: tidings.Classification(rc.Form.GetValue("classification")),
		Alerts: true,
	}
	query.Since, query.Until = rc.Form.parseTimeRange()
	if format := rc.getExportFormat(); format != "" {
		return rc.serveExport(rc.service.ExportEvents(rc.getContext(), rc.caller, tidings.EventExport{EventQuery: query, Format: format}))
	}
	query.Paging, query.Preview = rc.getPaging(), true
	page, err := rc.service.ListEventRecords(rc.getContext(), rc.caller, query)
	if err := rc.handleFilterError(err); err != nil {
		return err
	}
	data := eventListData{Page: page}
	for _, eventType := range rc.service.GetCatalog().ListEventTypes() {
		data.TypeNames = append(data.TypeNames, eventType.Name)
	}
	return rc.renderPage("events", data)
}

type eventData struct {
	Event      tidings.EventRecord
	Deliveries deliveryTable
	NextCursor string
}

func (rc *requestContext) showEvent() error {
	event, err := rc.service.GetEventRecord(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	page, err := rc.service.ListDeliveries(rc.getContext(), rc.caller, tidings.DeliveryQuery{Paging: rc.getPaging(), Event: rc.getPathID()})
	if err != nil {
		return err
	}
	return rc.renderPage("event", eventData{Event: event, Deliveries: rc.buildDeliveryTable(page.Data), NextCursor: page.NextCursor})
}

func (rc *requestContext) eraseEventData() error {
	if err := rc.service.EraseEventData(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.buildResourceURL("events", rc.getPathID(), rc.GetTenant()), "data-erased")
}
