package api

import (
	"net/http"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source/eventformat"
)

const cloudEventsDescription = "Also accepts CloudEvents 1.0 with JSON data: structured (application/cloudevents+json), binary (ce-* headers), " +
	"or a batch (application/cloudevents-batch+json), which is stored atomically and returns a list of receipts."

// addCloudEventVariants makes the route that publishes one event accept the three modes of the CloudEvents HTTP binding.
func addCloudEventVariants(s *service.Service, route httpapi.Route) httpapi.Route {
	eventVariant := route.WithRawBodyHandler(func(r *httpapi.Request) (any, error) {
		headers := eventformat.Headers{}
		for name, values := range r.Header {
			headers[strings.ToLower(name)] = values[0]
		}
		event, err := eventformat.DecodeCloudEvent(headers, r.RawBody)
		if err != nil {
			return nil, err
		}
		return wrapSingle(s.PublishEvent(r.Caller, event))
	})
	batchVariant := route.WithBodyClass(httpapi.BatchBody).WithRawBodyHandler(func(r *httpapi.Request) (any, error) {
		events, err := eventformat.DecodeCloudEventBatch(r.RawBody)
		if err != nil {
			return nil, err
		}
		receipts, err := s.PublishBatch(r.Caller, tidings.Batch{Events: events})
		return tidings.Page[tidings.Receipt]{Data: receipts}, err
	})
	route.Description = cloudEventsDescription
	route.SelectVariant = func(header http.Header) *httpapi.Route {
		switch contentType := header.Get("Content-Type"); {
		case eventformat.IsCloudEventBatch(contentType):
			return &batchVariant
		case eventformat.IsStructuredCloudEvent(contentType), len(header["Ce-Specversion"]) > 0:
			return &eventVariant
		default:
			return nil
		}
	}
	return route
}
