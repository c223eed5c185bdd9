package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
)

func TestSendMessage_AcceptHeader_DefaultsToAnyType(t *testing.T) {
	runOnEachDriver(t, func(t *testing.T, driver sink.Driver) {
		url := startReceiver(t, func(w http.ResponseWriter, r *http.Request, _ []byte) { fmt.Fprint(w, r.Header["Accept"]) })
		for expected, headers := range map[string]map[string]string{"[*/*]": nil, "[text/plain]": {"accept": "text/plain"}} {
			actual := openValidatedSink(t, driver, sink.Config{URL: url, Headers: headers}).SendMessage(t.Context(), newSinkMessage(t, driver))
			testutil.AssertEqual(t, "Accept", string(actual.Response), expected)
		}
	})
}
