package tidings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
)

// buildPath replaces each {} in pattern with the next of segments, percent-encoded.
func buildPath(pattern string, segments ...string) string {
	for _, segment := range segments {
		segment = url.PathEscape(segment)
		if segment == "." || segment == ".." {
			segment = strings.Repeat("%2E", len(segment)) // path normalization would remove an unescaped dot segment
		}
		pattern = strings.Replace(pattern, "{}", segment, 1)
	}
	return pattern
}

// callAPI sends a request with body encoded as JSON, unless it is nil, and returns the response's data member.
func callAPI[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	r := request{method: method, path: path}
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return *new(T), err
		}
		r.body = encoded
	}
	return fetchResponseData[T](ctx, c, r)
}

// fetchResponseData sends r, and returns the response's data member.
func fetchResponseData[T any](ctx context.Context, c *Client, r request) (zero T, _ error) {
	var response struct{ Data *T }
	if err := c.sendWithRetries(ctx, r, &response); err != nil {
		return zero, err
	}
	if response.Data == nil { // a 200 from another kind of server must not be reported as success
		return zero, fmt.Errorf("%s %s: %w", r.method, r.path, errUnexpectedResponse)
	}
	return *response.Data, nil
}

func (c *Client) deleteResource(ctx context.Context, path string) error {
	return c.sendWithRetries(ctx, request{method: http.MethodDelete, path: path}, nil)
}

func fetchJSON[T any](ctx context.Context, c *Client, path string, query url.Values) (response T, err error) {
	err = c.sendWithRetries(ctx, request{method: http.MethodGet, path: path, query: query}, &response)
	return response, err
}

// iteratePages iterates over the items of every page of a list. Iteration stops after an error.
func iteratePages[T any](ctx context.Context, c *Client, path string, query any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for values := encodeQuery(query); ; {
			page, err := fetchJSON[Page[T]](ctx, c, path, values)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Data {
				if !yield(item, nil) {
					return
				}
			}
			if !page.HasMore {
				return
			}
			values.Set("cursor", page.NextCursor)
		}
	}
}

// encodeQuery converts the non-zero fields of a query struct to query parameters, named by their json tags.
func encodeQuery(query any) url.Values {
	values, fields := url.Values{}, reflect.ValueOf(query)
	for _, field := range reflect.VisibleFields(fields.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		value := fields.FieldByIndex(field.Index)
		if name == "" || value.IsZero() {
			continue
		}
		if t, ok := reflect.TypeAssert[time.Time](value); ok {
			values.Set(name, t.Format(time.RFC3339Nano))
		} else {
			values.Set(name, fmt.Sprint(value.Interface()))
		}
	}
	return values
}

// appendWithData appends the JSON encoding of fields, a struct whose Data is nil, plus a "data" member with
// the exact bytes of data. json.Marshal would compact them.
func appendWithData(body []byte, fields any, data json.RawMessage) ([]byte, error) {
	object, err := json.Marshal(fields)
	if err != nil || len(data) == 0 {
		return append(body, object...), err
	}
	if !json.Valid(data) {
		return nil, errors.New("data is not valid JSON")
	}
	body = append(body, object[:len(object)-1]...)
	if len(object) > len("{}") {
		body = append(body, ',')
	}
	body = append(body, `"data":`...)
	body = append(body, data...)
	return append(body, '}'), nil
}

func appendEvent(body []byte, event Event) ([]byte, error) {
	data := event.Data
	event.Data = nil
	return appendWithData(body, event, data)
}
