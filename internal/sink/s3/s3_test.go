package s3

import (
	"net/http"
	"testing"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
)

func TestParseResponse_Status200_ConfirmsOnlyWithETagAndNoBody(t *testing.T) {
	withETag := http.Header{"Etag": {`"5d41402a"`}}
	for name, test := range map[string]struct {
		response    egress.Response
		isConfirmed bool
	}{
		"PutObject": {egress.Response{Status: http.StatusOK, Header: withETag}, true},
		"no ETag":   {egress.Response{Status: http.StatusOK}, false},
		"web page":  {egress.Response{Status: http.StatusOK, Header: withETag, Body: []byte("<!doctype html>")}, false},
	} {
		_, err := new(writer).ParseResponse(&sink.Record{Event: &domain.Event{Tenant: "acme", ID: "e1"}}, test.response)
		testutil.AssertEqual(t, name, err == nil, test.isConfirmed)
	}
}
