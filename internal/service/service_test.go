package service_test

import (
	"context"
	"os"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

func TestAuthenticate_EachCredential_SetsPrincipalKindAndID(t *testing.T) {
	s, ctx := servertest.StartServer(t), t.Context()
	rootCaller := testutil.RequireValue(s.Service.AuthenticateKey(ctx, s.AdminKey))(t)
	testutil.AssertEqual(t, "root key", rootCaller.Principal, auth.Principal{Kind: auth.KindRootKey, Role: tidings.RoleAdmin})

	key := testutil.RequireValue(s.Service.CreateKey(ctx, rootCaller, tidings.NewKey{Role: tidings.RoleAdmin}))(t)
	keyCaller := testutil.RequireValue(s.Service.AuthenticateKey(ctx, key.Key))(t)
	testutil.AssertEqual(t, "API key", keyCaller.Principal, auth.Principal{Kind: auth.KindAPIKey, ID: key.ID, Role: tidings.RoleAdmin})

	keyCaller.Tenant = "acme"
	link := testutil.RequireValue(s.Service.CreatePortalLink(ctx, keyCaller, tidings.NewPortalLink{}))(t)
	session := testutil.RequireValue(s.Service.RedeemLink(ctx, path.Base(link.URL)))(t)
	sessionCaller := testutil.RequireValue(s.Service.AuthenticateSession(ctx, session.Token))(t)
	linkID := testutil.RequireValue(s.Service.ListAuditEntries(ctx, rootCaller, tidings.AuditQuery{Action: "portal_link.create"}))(t).Data[0].Target
	expected := auth.Principal{Kind: auth.KindSession, ID: key.ID, Role: tidings.RoleTenant, BoundTenant: "acme", SessionActor: "portal:" + linkID, IssuerRole: tidings.RoleAdmin}
	testutil.AssertEqual(t, "session", sessionCaller.Principal, expected)
}

func TestRunMutation_AllTenantsLocked_KeyWritesWithoutTenantSucceed(t *testing.T) {
	s, ctx := servertest.StartServer(t, servertest.WithDatabase(pgtest.CreateDatabase(t))), t.Context()
	release := holdLock(t, s, (*store.Tx).LockAllTenants)
	defer release()

	key := testutil.RequireValue(s.Service.CreateKey(ctx, auth.NewSystemCaller(""), tidings.NewKey{Role: tidings.RoleAdmin}))(t)
	session := testutil.RequireValue(s.Service.CreateSession(ctx, key.Key))(t)
	testutil.RequireNoError(t, s.Service.DeleteSession(ctx, session.Token))
	testutil.RequireNoError(t, s.Service.RevokeKey(ctx, auth.NewSystemCaller(""), key.ID))
}

func TestRunMutation_InstallationLocked_BlocksOnlyKeyWrites(t *testing.T) {
	s := servertest.StartServer(t, servertest.WithDatabase(pgtest.CreateDatabase(t)))
	caller := auth.NewSystemCaller("acme")
	release := holdLock(t, s, (*store.Tx).LockInstallation)
	defer release()

	testutil.RequireValue(s.Service.SetTenant(t.Context(), caller, "acme", tidings.TenantChange{}))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := s.Service.CreatePortalLink(ctx, caller, tidings.NewPortalLink{}); err == nil {
		t.Error("CreatePortalLink succeeded while the installation was locked, expected a timeout")
	}
	release()
	testutil.RequireValue(s.Service.CreatePortalLink(t.Context(), caller, tidings.NewPortalLink{}))(t)
}

// holdLock calls acquireLock in a transaction that stays open until release is called.
func holdLock(t *testing.T, s *servertest.Server, acquireLock func(*store.Tx)) (release func()) {
	acquired := make(chan error, 1)
	holdCtx, cancel := context.WithCancel(t.Context())
	var transaction sync.WaitGroup
	transaction.Go(func() {
		defer close(acquired)
		err := s.Store.RunTransaction(t.Context(), func(tx *store.Tx) error {
			acquireLock(tx)
			_, err := tx.GetTenant("acme") // a read flushes the buffered lock statement
			acquired <- err
			<-holdCtx.Done()
			return err
		})
		if err != nil {
			t.Errorf("the transaction that holds the lock failed: %v", err)
		}
	})
	testutil.RequireNoError(t, <-acquired)
	return func() {
		cancel()
		transaction.Wait()
	}
}
