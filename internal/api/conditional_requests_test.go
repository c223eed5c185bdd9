package api_test

import (
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestIfMatch_StaleETag_ChangesNothing(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		acme, ctx := s.Client.For("acme"), t.Context()
		d, _ := st.CreateReceiverDestination(t, acme, tidings.DestinationChange{})
		for _, resource := range []struct{ method, path, body string }{
			{http.MethodPatch, "/v1/destinations/" + d.ID + "?tenant=acme", `{"description":"a"}`},
			{http.MethodPut, "/v1/tenants/acme", `{"displayName":"a"}`},
		} {
			getETag := func() string { return s.SendRequest("GET "+resource.path, "").Header.Get("ETag") }
			line, staleETag := resource.method+" "+resource.path, getETag()
			response := s.SendRequest(line, resource.body, "If-Match: "+staleETag)
			etag := response.Header.Get("ETag")
			if response.Status != http.StatusOK || etag == staleETag {
				t.Fatalf("%s: status=%d and ETag=%s, expected 200 and another than %s", line, response.Status, etag, staleETag)
			}
			for _, header := range []string{"If-Match: " + staleETag, `If-Match: ""`} {
				assertProblem(t, line, s.SendRequest(line, resource.body, header), http.StatusPreconditionFailed, tidings.CodePreconditionFailed, "")
				testutil.AssertEqual(t, "status of DELETE", s.SendRequest("DELETE "+resource.path, "", header).Status, http.StatusPreconditionFailed)
			}
			testutil.AssertEqual(t, "ETag after the rejected requests", getETag(), etag)
			testutil.AssertEqual(t, "status with a list", s.SendRequest(line, resource.body, `If-Match: "other", W/`+etag).Status, http.StatusOK)
		}
		testutil.AssertEqual(t, "status for a missing tenant", s.SendRequest("PUT /v1/tenants/new", "{}", "If-Match: *").Status, http.StatusPreconditionFailed)
		testutil.AssertEqual(t, "stale deletion fails", tidings.HasCode(acme.DeleteDestination(tidings.WithIfMatch(ctx, d.ETag), d.ID), tidings.CodePreconditionFailed), true)
		d = testutil.RequireValue(acme.Destination(ctx, d.ID))(t)
		testutil.RequireNoError(t, acme.DeleteDestination(tidings.WithIfMatch(ctx, d.ETag), d.ID))
	})
}

func TestReaderKeys_TenantKey_ManagesOnlyItsOwnReaderKeys(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		ctx := t.Context()
		tenantKey := testutil.RequireValue(s.Client.For("acme").CreateKey(ctx, tidings.NewKey{Role: tidings.RoleTenant}))(t)
		otherKey := testutil.RequireValue(s.Client.For("other").CreateKey(ctx, tidings.NewKey{Role: tidings.RoleReader}))(t)
		acme := s.NewClientWithKey(tenantKey.Key)
		for range 20 {
			key := testutil.RequireValue(acme.CreateReaderKey(ctx, tidings.NewReaderKey{}))(t)
			testutil.AssertEqual(t, "role and tenant", string(key.Role)+" "+key.Tenant, "reader acme")
		}
		_, err := acme.CreateReaderKey(ctx, tidings.NewReaderKey{})
		testutil.AssertEqual(t, "the 21st key is refused", tidings.HasCode(err, tidings.CodeLimitReached), true)
		testutil.AssertEqual(t, "key count", len(testutil.CollectAll(t, acme.ReaderKeys(ctx, tidings.Paging{Limit: 7}))), 20)
		for _, id := range []string{tenantKey.ID, otherKey.ID} {
			testutil.AssertEqual(t, "another key is not found", tidings.HasCode(acme.RevokeReaderKey(ctx, id), tidings.CodeNotFound), true)
		}
	})
}
