package tidings

import "time"

// A Page is one page of a list. It can be shorter than the limit, or empty, while HasMore
// is true, because the server bounds the work for each request.
type Page[T any] struct {
	Data       []T    `json:"data"`
	NextCursor string `json:"nextCursor"`
	HasMore    bool   `json:"hasMore"`
	// SearchedBackTo is set on a page of a search, if HasMore is true.
	SearchedBackTo time.Time `json:"searchedBackTo,omitzero" doc:"Only with q and hasMore: the search has covered the events accepted after this time."`
}

// Paging selects a page of a list.
type Paging struct {
	Cursor string `json:"cursor,omitzero" doc:"The nextCursor of the previous page."`
	Limit  int    `json:"limit,omitzero" doc:"Maximum number of items on the page: 100 by default, up to 1,000."`
}
