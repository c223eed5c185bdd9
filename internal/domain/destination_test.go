package domain

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestDestination_FormattedOrLogged_OmitsCredentials(t *testing.T) {
	d := &Destination{ID: "shown", Credentials: Credentials{URL: "https://example.com/CANARY", Secret: "CANARY", Headers: map[string]string{"X": "CANARY"}}}
	var output strings.Builder
	fmt.Fprintf(&output, "%v %+v %s", d, *d, d.Credentials)
	slog.New(slog.NewJSONHandler(&output, nil)).Info("", "credentials", d.Credentials)
	if strings.Contains(output.String(), "CANARY") || !strings.Contains(output.String(), "shown") {
		t.Errorf("output=%s, expected the id and no credential", output.String())
	}
}
