package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

const alertmanagerConfig = `
route: {receiver: tidings, group_wait: 0s, group_interval: 1s}
receivers:
  - name: tidings
    webhook_configs:
      - url: %q
        send_resolved: true
        http_config:
          authorization: {credentials: %q}
`

// A prometheusAlert is what Prometheus posts to Alertmanager.
type prometheusAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	GeneratorURL string            `json:"generatorURL"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
}

type mosaicdeckAlert struct {
	ID, Rule, Site, State, Summary, URL string
	At                                  time.Time
}

func TestAlertmanager_AlertFiresThenResolves_DeliversBothWebhooks(t *testing.T) {
	program := pgtest.RequireProgram(t, "prometheus-alertmanager")
	server := binarytest.StartServer(t)
	p, _ := profile.GetBuiltin("mosaicdeck")
	d := newTestDestination(t, server.Client, p.Name)
	key, err := p.ParseSecret(d.initialKey)
	testutil.RequireNoError(t, err)
	publisher, err := d.client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RolePublisher})
	testutil.RequireNoError(t, err)
	alertmanager := startAlertmanager(t, program, fmt.Sprintf(alertmanagerConfig, server.URL+"/v1/ingest/alertmanager", publisher.Key))

	alert := prometheusAlert{
		Labels:       map[string]string{"alertname": "site_down", "site": "shop.example.com"},
		Annotations:  map[string]string{"summary": `No response from "shop" <3 min>`},
		GeneratorURL: "https://prometheus.example.com/graph?g0.expr=up&g0.tab=1",
		StartsAt:     time.Now(),
	}
	sendAlertAndReceiveWebhook := func(endsAt time.Time) (received mosaicdeckAlert) {
		alert.EndsAt = endsAt
		postAlert(t, alertmanager, alert)
		r := d.waitForRequest(t)
		testutil.RequireNoError(t, p.VerifyRequest(r.Header, r.Target, r.Body, []profile.Key{key}, time.Now()))
		testutil.RequireNoError(t, json.Unmarshal(r.Body, &received))
		return received
	}
	firing := sendAlertAndReceiveWebhook(time.Now().Add(time.Hour))
	resolved := sendAlertAndReceiveWebhook(time.Now())

	expected := mosaicdeckAlert{ID: firing.ID, Rule: "site_down", Site: "shop.example.com", State: "firing",
		Summary: alert.Annotations["summary"], URL: alert.GeneratorURL, At: firing.At}
	if firing != expected || !regexp.MustCompile(`^ae_[0-9A-Z]{26}$`).MatchString(firing.ID) {
		t.Errorf("first webhook=%+v, expected %+v with an ID of the form ae_ULID", firing, expected)
	}
	expected.State, expected.At = "resolved", resolved.At
	if resolved != expected || !resolved.At.After(firing.At) {
		t.Errorf("second webhook=%+v, expected %+v with a time after %s", resolved, expected, firing.At)
	}
}

// startAlertmanager starts Alertmanager, waits until it is ready and returns its URL.
func startAlertmanager(t *testing.T, program, config string) string {
	directory := t.TempDir()
	configPath := filepath.Join(directory, "alertmanager.yml")
	testutil.RequireNoError(t, os.WriteFile(configPath, []byte(config), 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, listener.Close())
	command := exec.CommandContext(t.Context(), program, "--config.file="+configPath, "--storage.path="+directory,
		"--web.listen-address="+listener.Addr().String(), "--cluster.listen-address=")
	command.Stderr = t.Output()
	testutil.RequireNoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // cancelling t.Context has already killed the process

	url := "http://" + listener.Addr().String()
	testutil.WaitUntil(t, "Alertmanager is ready", func() bool {
		resp, err := http.Get(url + "/-/ready")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	return url
}

func postAlert(t *testing.T, alertmanager string, alert prometheusAlert) {
	body, err := json.Marshal([]prometheusAlert{alert})
	testutil.RequireNoError(t, err)
	resp, err := http.Post(alertmanager+"/api/v2/alerts", "application/json", bytes.NewReader(body))
	testutil.RequireNoError(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("Alertmanager responded with status=%s, expected 200", resp.Status)
	}
}
