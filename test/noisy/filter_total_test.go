package noisy

import (
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestCreateDestination_LargeFiltersBeyondTenantTotal_Get422(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		const prefixBytes, fittingCount = 60 << 10, 34 // within 2 MiB
		create := func(tenant string, size int) (tidings.Destination, error) {
			return s.Client.For(tenant).CreateDestination(t.Context(), tidings.NewDestination{URL: new("http://127.0.0.1:1/"),
				Filter: &tidings.Filter{Path: "a", Prefix: new(strings.Repeat("x", size))}})
		}
		var last tidings.Destination
		for range fittingCount {
			last = testutil.RequireValue(create("noisy", prefixBytes))(t)
		}
		if _, err := create("noisy", prefixBytes); !tidings.HasCode(err, tidings.CodeLimitReached) {
			t.Errorf("err=%v, expected code %s", err, tidings.CodeLimitReached)
		}
		testutil.RequireValue(create("noisy", 1000))(t)
		testutil.RequireValue(create("quiet", prefixBytes))(t)
		testutil.RequireValue(s.Client.For("noisy").ChangeDestination(t.Context(), last.ID, tidings.DestinationChange{Filter: last.Filter}))(t)
	})
}
