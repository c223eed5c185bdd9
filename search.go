package tidings

// A Preview is one line of an event's data, with its string escapes decoded: Before, Match and After, concatenated.
type Preview struct {
	Before string `json:"before" doc:"The text before the match."`
	Match  string `json:"match" doc:"The text that matches q. Empty without q."`
	After  string `json:"after" doc:"The text after the match or, without q, the start of the data."`
}

// An ExportFormat is the file format of an export.
type ExportFormat string

// The export formats.
const (
	ExportJSONLines ExportFormat = "jsonl"
	ExportCSV       ExportFormat = "csv"
)

// An EventExport selects the events to export.
type EventExport struct {
	EventQuery
	Limit  int          `json:"limit,omitzero" doc:"Maximum number of rows. Default: all."`
	Format ExportFormat `json:"format,omitzero" enum:"jsonl,csv" doc:"Default: jsonl."`
}

// A DeliveryExport selects the deliveries to export.
type DeliveryExport struct {
	DeliveryQuery
	Limit  int          `json:"limit,omitzero" doc:"Maximum number of rows. Default: all."`
	Format ExportFormat `json:"format,omitzero" enum:"jsonl,csv" doc:"Default: jsonl."`
}
