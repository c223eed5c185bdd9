package svix

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/service"
)

const (
	defaultPageSize = 50
	maxPageSize     = 250
	// reversePrefix marks an iterator that selects the items before its position.
	reversePrefix = "-"

	ascendingOrder  = "ascending"
	descendingOrder = "descending"
)

type pageQuery struct {
	Limit    *int   `json:"limit"`
	Iterator string `json:"iterator"`
}

type orderedPageQuery struct {
	pageQuery
	Order string `json:"order"`
}

// A pagePosition is a validated pageQuery.
type pagePosition struct {
	after      string
	isReversed bool
	limit      int
}

func (q pageQuery) parsePosition() (pagePosition, error) {
	position := pagePosition{limit: defaultPageSize}
	position.after, position.isReversed = strings.CutPrefix(q.Iterator, reversePrefix)
	if q.Limit != nil {
		position.limit = *q.Limit
	}
	return position, validateRange("query.limit", q.Limit, 1, maxPageSize)
}

func newInvalidIteratorError() error {
	return newFieldError("query.iterator", "must be the iterator or prevIterator of a page of this list")
}

// listByName serves a list that is ordered by the names or ids of its items.
func listByName[Item any, Out listItem](
	query orderedPageQuery, defaultOrder string, readRange func(service.NameRange) (service.RangePage[Item], error), convertItem func(Item) Out,
) (listResponse[Out], error) {
	position, err := query.parsePosition()
	if err != nil {
		return listResponse[Out]{}, err
	}
	order := cmp.Or(query.Order, defaultOrder)
	if order != ascendingOrder && order != descendingOrder {
		return listResponse[Out]{}, domain.NewValidationError("order", "must be %s or %s", ascendingOrder, descendingOrder)
	}
	page, err := readRange(service.NameRange{After: position.after, IsDescending: (order == descendingOrder) != position.isReversed, Limit: position.limit})
	return buildListResponse(page, position.isReversed, "", convertItem), err
}

type listItem interface{ getIterator() string }

type listResponse[T listItem] struct {
	Data         []T     `json:"data"`
	Iterator     *string `json:"iterator"`
	PrevIterator *string `json:"prevIterator,omitzero"`
	Done         bool    `json:"done"`
}

// buildListResponse converts a page, which was read backwards if isReversed is set. If its scan ended early, scanIterator continues it.
func buildListResponse[Item any, Out listItem](page service.RangePage[Item], isReversed bool, scanIterator string, convertItem func(Item) Out) listResponse[Out] {
	response := listResponse[Out]{Data: make([]Out, len(page.Items)), Done: !page.HasMore}
	for i, item := range page.Items {
		response.Data[i] = convertItem(item)
	}
	var first, last string
	if len(response.Data) > 0 {
		first, last = response.Data[0].getIterator(), response.Data[len(response.Data)-1].getIterator()
	}
	if page.ScannedThrough != 0 {
		last = scanIterator
	}
	if isReversed {
		slices.Reverse(response.Data)
		first, last = last, first
	}
	response.Iterator = nullIfEmpty(last)
	if first != "" {
		response.PrevIterator = new(reversePrefix + first)
	}
	if response.Iterator == nil && !response.Done {
		response.Iterator = response.PrevIterator // with null, a client that iterates until done would repeat its request forever
	}
	return response
}

const eventTypesParameter = "event_types"

// mergeEventTypeParameters rewrites the forms in which SDKs send a list, such as event_types[0]=a&event_types[1]=b, as event_types=a,b.
func mergeEventTypeParameters(rawQuery string) string {
	if !strings.Contains(rawQuery, eventTypesParameter) {
		return rawQuery
	}
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return rawQuery // which the pipeline rejects
	}
	var eventTypes []string
	for name, values := range query {
		if name == eventTypesParameter || (strings.HasPrefix(name, eventTypesParameter+"[") && strings.HasSuffix(name, "]")) {
			eventTypes = append(eventTypes, values...)
			query.Del(name)
		}
	}
	if len(eventTypes) > 0 {
		slices.Sort(eventTypes)
		query.Set(eventTypesParameter, strings.Join(eventTypes, ","))
	}
	return query.Encode()
}
