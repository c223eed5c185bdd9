package operations

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// tryStart starts a server with config and options, stops it, and returns its error.
func tryStart(t *testing.T, config server.Config, options ...st.Option) error {
	for _, option := range options {
		option(&config)
	}
	ctx, cancel := context.WithCancel(t.Context())
	s, err := server.OpenServer(ctx, config)
	cancel()
	if err != nil {
		return err
	}
	return s.Run(ctx)
}

func TestStart_CatalogLacksKindWithOpenConditions_IsRefused(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		withoutKind := st.WithCatalog(t, "{}")
		for _, tenant := range []string{"acme", "deleted"} {
			testutil.RequireValue(s.Client.For(tenant).Report(t.Context(), "outage", "k", tidings.Report{Data: []byte(`{}`)}))(t)
		}
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "deleted"))
		s.StopGracefully()
		assertErrorContains(t, tryStart(t, s.Config, withoutKind), `condition kind "outage", which has open conditions (1)`)

		s.StartStoppedServer()
		testutil.RequireValue(s.Client.For("acme").CloseCondition(t.Context(), "outage", "k", tidings.Closing{}))(t)
		s.StopGracefully()
		testutil.RequireNoError(t, tryStart(t, s.Config, withoutKind))
	}, st.WithCatalog(t, "conditions: {outage: {open: {type: outage.began}, close: {type: outage.ended}}}"))
}

func TestStart_ProfileRejectsStoredSecret_IsRefused(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		withBase64Key := st.WithCatalog(t, "profiles: {own: {extends: standard}}")
		destination, _ := st.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{Profile: new("own"), SigningSecret: new("not base64, only text!")})
		s.StopGracefully()
		err := tryStart(t, s.Config, withBase64Key)
		assertErrorContains(t, err, `profile "own"`)
		assertErrorContains(t, err, "acme/"+destination.ID)

		s.StartStoppedServer()
		testutil.RequireValue(s.Client.For("acme").ChangeDestination(t.Context(), destination.ID,
			tidings.DestinationChange{SigningSecret: new("whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=")}))(t)
		s.StopGracefully()
		testutil.RequireNoError(t, tryStart(t, s.Config, withBase64Key))
	}, st.WithCatalog(t, "profiles: {own: {extends: standard, secret: {key: text}}}"))
}

func TestStart_DatabaseMissingBesideGeneratedKey_IsRefused(t *testing.T) {
	t.Parallel()
	for keyFile, keys := range map[string]server.Keys{server.MasterKeyFile: {Admin: st.AdminKey}, server.AdminKeyFile: {Master: st.MasterKey}} {
		s := st.StartServer(t, func(c *server.Config) { c.Keys = keys })
		s.StopGracefully()
		databasePath, keyPath := filepath.Join(s.Config.Data, sqlite.FileName), filepath.Join(s.Config.Data, keyFile)
		testutil.RequireNoError(t, os.Truncate(databasePath, 0))
		assertErrorContains(t, tryStart(t, s.Config), "is missing or empty")
		testutil.RequireNoError(t, os.Remove(databasePath))
		for range 2 {
			assertErrorContains(t, tryStart(t, s.Config), "delete "+keyPath)
		}
		testutil.RequireNoError(t, os.Remove(keyPath))
		testutil.RequireNoError(t, tryStart(t, s.Config))
	}
}

func TestStart_FirstStartInterrupted_Recovers(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	s.StopGracefully()
	for _, isKeyTruncated := range []bool{false, true} {
		s.Config.Keys, s.Config.Data = server.Keys{}, t.TempDir()
		// A cancelled context stops the start after it wrote the keys, before it writes the database.
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := server.OpenServer(ctx, s.Config)
		assertErrorContains(t, err, "canceled")
		testutil.AssertEqual(t, "database size", testutil.RequireValue(os.Stat(filepath.Join(s.Config.Data, sqlite.FileName)))(t).Size(), 0)
		if isKeyTruncated {
			testutil.RequireNoError(t, os.Truncate(filepath.Join(s.Config.Data, server.MasterKeyFile), 0))
		}
		testutil.RequireNoError(t, tryStart(t, s.Config))
	}
}
