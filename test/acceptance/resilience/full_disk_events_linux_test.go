package resilience

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestFullDisk_ExampleOrTestEvent_Gets503(t *testing.T) {
	s := startOnTmpfs(t)
	client := s.Client.For("acme")
	destination, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	s.SendRequest("POST /api/v1/app", `{"name":"Other","uid":"other"}`)
	s.SendRequest("POST /api/v1/app/other/endpoint", `{"uid":"hook","url":"`+receiver.URL+`"}`)
	sendExample := func() int {
		return s.SendRequest("POST /api/v1/app/other/endpoint/hook/send-example", `{"eventType":"svix.ping"}`).Status
	}
	testutil.AssertEqual(t, "status of an example with free space", sendExample(), http.StatusOK)

	_ = os.WriteFile(filepath.Join(s.Config.Data, "other"), make([]byte, 64<<20), 0o600) // ends with ENOSPC
	waitForLog(t, s, "the disk is full")
	testutil.AssertEqual(t, "status of an example", sendExample(), http.StatusServiceUnavailable)
	if _, err := client.TestDestination(t.Context(), destination.ID, tidings.Test{}); !tidings.HasCode(err, tidings.CodeUnavailable) {
		t.Errorf("test delivery: err=%v, expected code %s", err, tidings.CodeUnavailable)
	}
}
