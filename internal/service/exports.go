package service

import (
	"context"
	"iter"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/export"
	"github.com/tidings/tidings/internal/platform/responsememory"
	"github.com/tidings/tidings/internal/store"
)

var eventColumns = []export.Column[tidings.EventRecord]{
	export.NewTextColumn("id", func(e tidings.EventRecord) string { return e.ID }),
	export.NewTextColumn("tenant", func(e tidings.EventRecord) string { return e.Tenant }),
	export.NewTextColumn("type", func(e tidings.EventRecord) string { return e.Type }),
	export.NewTextColumn("classification", func(e tidings.EventRecord) tidings.Classification { return e.Classification }),
	export.NewTimeColumn("occurredAt", func(e tidings.EventRecord) time.Time { return e.OccurredAt }),
	export.NewTimeColumn("acceptedAt", func(e tidings.EventRecord) time.Time { return e.AcceptedAt }),
	export.NewTextColumn("conditionId", func(e tidings.EventRecord) string { return e.ConditionID }),
	export.NewJSONColumn("data", func(e tidings.EventRecord) []byte { return e.Data }),
}

var deliveryColumns = []export.Column[tidings.Delivery]{
	export.NewTextColumn("id", func(d tidings.Delivery) string { return d.ID }),
	export.NewTextColumn("tenant", func(d tidings.Delivery) string { return d.Tenant }),
	export.NewTextColumn("eventId", func(d tidings.Delivery) string { return d.EventID }),
	export.NewTextColumn("eventType", func(d tidings.Delivery) string { return d.EventType }),
	export.NewTextColumn("destinationId", func(d tidings.Delivery) string { return d.DestinationID }),
	export.NewTextColumn("state", func(d tidings.Delivery) tidings.DeliveryState { return d.State }),
	export.NewTextColumn("reason", func(d tidings.Delivery) tidings.Reason { return d.Reason }),
	export.NewBooleanColumn("test", func(d tidings.Delivery) bool { return d.Test }),
	export.NewBooleanColumn("dismissed", func(d tidings.Delivery) bool { return d.Dismissed }),
	export.NewIntegerColumn("attemptCount", func(d tidings.Delivery) int { return d.AttemptCount }),
	export.NewIntegerColumn("lastStatus", func(d tidings.Delivery) int { return d.LastStatus }),
	export.NewTextColumn("lastFailure", func(d tidings.Delivery) tidings.Failure { return d.LastFailure }),
	export.NewTimeColumn("nextAttemptAt", func(d tidings.Delivery) time.Time { return d.NextAttemptAt }),
	export.NewTimeColumn("createdAt", func(d tidings.Delivery) time.Time { return d.CreatedAt }),
}

// ExportEvents returns the event records that match query. A file outlives an erasure, so it has no suppressed event.
func (s *Service) ExportEvents(ctx context.Context, caller auth.Caller, query tidings.EventExport) (export.File, error) {
	return newListExport(ctx, "events", query.Format, tidings.Paging{Cursor: query.Cursor, Limit: query.Limit}, eventColumns, func(paging tidings.Paging) (tidings.Page[tidings.EventRecord], error) {
		query.Paging = paging
		page, search, err := s.listVisibleEvents(ctx, caller, query.EventQuery, isPubliclyVisible)
		if err != nil {
			return tidings.Page[tidings.EventRecord]{}, err
		}
		return mapPage(page, func(event store.Event) (tidings.EventRecord, error) {
			record := search.buildRecord(event, query.Preview)
			record.Data = s.selectVisibleData(caller, event)
			return record, nil
		})
	})
}

// ExportDeliveries returns the deliveries that match query.
func (s *Service) ExportDeliveries(ctx context.Context, caller auth.Caller, query tidings.DeliveryExport) (export.File, error) {
	return newListExport(ctx, "deliveries", query.Format, tidings.Paging{Cursor: query.Cursor, Limit: query.Limit}, deliveryColumns, func(paging tidings.Paging) (tidings.Page[tidings.Delivery], error) {
		query.Paging = paging
		return s.ListDeliveries(ctx, caller, query.DeliveryQuery)
	})
}

// newListExport returns a file of up to paging.Limit rows, or of all if that is 0, from paging.Cursor on.
// It calls loadPage while the file is written, so no connection or transaction is held between pages.
func newListExport[Row any](ctx context.Context, baseName string, requestedFormat tidings.ExportFormat, paging tidings.Paging, columns []export.Column[Row],
	loadPage func(tidings.Paging) (tidings.Page[Row], error),
) (export.File, error) {
	format, err := export.ParseFormat(string(requestedFormat))
	if err != nil {
		return export.File{}, domain.NewValidationError("format", "%s", err)
	}
	if paging.Limit < 0 {
		return export.File{}, domain.NewValidationError("limit", "must not be negative")
	}
	return export.NewFile(baseName, format, columns, iterateListRows(ctx, paging, loadPage)), nil
}

func iterateListRows[Row any](ctx context.Context, paging tidings.Paging, loadPage func(tidings.Paging) (tidings.Page[Row], error)) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		page, rowCount := tidings.Page[Row]{NextCursor: paging.Cursor, HasMore: true}, 0
		for page.HasMore {
			responsememory.DiscardResults(ctx) // the previous page is written
			var err error
			if page, err = loadPage(tidings.Paging{Cursor: page.NextCursor, Limit: maxPageSize}); err != nil {
				yield(*new(Row), err)
				return
			}
			for _, row := range page.Data {
				if rowCount++; !yield(row, nil) || rowCount == paging.Limit {
					return
				}
			}
		}
	}
}
