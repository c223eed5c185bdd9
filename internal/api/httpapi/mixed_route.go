package httpapi

import "reflect"

// NewMixedRoute returns a route whose input is decoded from both the query string and the JSON body.
func NewMixedRoute[Query, Body, Response any](pattern string, status int, handler func(*Request, Query, Body) (Response, error)) Route {
	route := NewQueryRoute(pattern, "", "", func(r *Request, query Query) (response Response, _ error) {
		var body Body
		if err := DecodeBody(r.RawBody, &body); err != nil {
			return response, err
		}
		return handler(r, query, body)
	})
	route.SuccessStatus, route.BodyType = status, reflect.TypeFor[Body]()
	return route
}
