package console

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/export"
)

// exportParameter, on the URL of a list, selects the format in which the whole filtered list is downloaded.
const exportParameter = "export"

// A searchProgress is the state of a newest-first scan. search.js requests NextURL until the page has PageSize rows.
type searchProgress struct {
	SearchedBackTo time.Time
	NextURL        string // empty if the scan is complete
	PageSize       int
}

// BuildSearchProgress takes the fields of the page that the scan returned.
func (rc *requestContext) BuildSearchProgress(nextCursor string, searchedBackTo time.Time) searchProgress {
	return searchProgress{SearchedBackTo: searchedBackTo, NextURL: rc.BuildPagination(nextCursor).NextURL, PageSize: pageSize}
}

// IsSearching reports whether the list is filtered by valid search text.
func (rc *requestContext) IsSearching() bool {
	return rc.Form.GetValue("q") != "" && rc.Form.problem == nil
}

// BuildExportURL returns the URL that downloads the current list from its start.
func (rc *requestContext) BuildExportURL(format string) string {
	return rc.BuildCurrentURL(exportParameter, format, "cursor", "", "live", "")
}

// getExportFormat returns "" if the page is to be rendered, as it is if a filter is invalid.
func (rc *requestContext) getExportFormat() tidings.ExportFormat {
	if rc.Form.problem != nil {
		return ""
	}
	return tidings.ExportFormat(rc.Form.GetValue(exportParameter))
}

func (rc *requestContext) serveExport(file export.File, err error) error {
	if err != nil {
		return err
	}
	return file.ServeContent(rc.w, func(err error) { _ = rc.service.ConvertToProblem(err) }) // which logs it
}

func (rc *requestContext) exportDeliveries(query tidings.DeliveryQuery) error {
	query.Preview = false
	return rc.serveExport(rc.service.ExportDeliveries(rc.getContext(), rc.caller, tidings.DeliveryExport{DeliveryQuery: query, Format: rc.getExportFormat()}))
}
