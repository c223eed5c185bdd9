package interop

import (
	"errors"
	"net/http"
	"testing"
	"time"

	svix "github.com/svix/svix-webhooks/go"
	"github.com/svix/svix-webhooks/go/models"
	"github.com/svix/svix-webhooks/go/utils"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// The uids and the name that the Go SDK's operations use.
const (
	goApp       = "go-app"
	goEndpoint  = "go-endpoint"
	goEventType = "go.created"
)

type goOperations struct {
	*responseChecker
	client   *svix.Svix
	receiver *servertest.Receiver
}

func runGoSDKOperations(t *testing.T, serverURL string) {
	checker := &responseChecker{t: t}
	o := goOperations{checker, checker.newClient(serverURL, servertest.AdminKey), servertest.NewReceiver(t)}
	o.manageApplications()
	o.manageEventTypes()
	o.manageEndpoints()
	o.manageMessages()
	o.managePortalTokens(serverURL)

	testutil.RequireNoError(t, o.client.Endpoint.Delete(t.Context(), goApp, goEndpoint))
	testutil.RequireNoError(t, o.client.EventType.Delete(t.Context(), goEventType, &svix.EventTypeDeleteOptions{Expunge: new(true)}))
	testutil.RequireNoError(t, o.client.Application.Delete(t.Context(), goApp))
	_, err := o.client.Application.Get(t.Context(), goApp)
	assertSvixStatus(t, err, http.StatusNotFound)
}

func assertSvixStatus(t *testing.T, err error, expected int) {
	t.Helper()
	if svixErr, ok := errors.AsType[*svix.Error](err); !ok || svixErr.Status() != expected {
		t.Errorf("err=%v, expected status %d", err, expected)
	}
}

func (o goOperations) manageApplications() {
	t, ctx, api := o.t, o.t.Context(), o.client.Application
	input := models.ApplicationIn{Name: "Go", Uid: new(goApp), RateLimit: new(uint16(500))}
	app := o.requireValid(api.Create(ctx, input, nil))
	testutil.AssertEqual(t, "id of the existing application", o.requireValid(api.GetOrCreate(ctx, input, nil)).Id, app.Id)
	input.Metadata = &map[string]string{"plan": "pro"}
	testutil.AssertEqual(t, "rateLimit", *o.requireValid(api.Update(ctx, app.Id, input)).RateLimit, 500)
	testutil.AssertEqual(t, "name", o.requireValid(api.Patch(ctx, goApp, models.ApplicationPatch{Name: new("Renamed")})).Name, "Renamed")
	testutil.AssertEqual(t, "metadata", o.requireValid(api.Get(ctx, goApp)).Metadata["plan"], "pro")
	page := o.requireValid(api.List(ctx, &svix.ApplicationListOptions{Limit: new(uint64(1)), Order: new(models.ORDERING_DESCENDING)}))
	testutil.AssertEqual(t, "newest application", page.Data[0].Id, app.Id)
}

func (o goOperations) manageEventTypes() {
	t, ctx, api := o.t, o.t.Context(), o.client.EventType
	schemas := &map[string]any{"1": map[string]any{"type": "object", "examples": []any{map[string]any{"example": true}}}}
	o.requireValid(api.Create(ctx, models.EventTypeIn{Name: goEventType, Description: "First"}, nil))
	o.requireValid(api.Update(ctx, goEventType, models.EventTypeUpdate{Description: "Second", Schemas: schemas}))
	testutil.AssertEqual(t, "deprecated", o.requireValid(api.Patch(ctx, goEventType, models.EventTypePatch{Deprecated: new(true)})).Deprecated, true)
	testutil.AssertEqual(t, "description", o.requireValid(api.Get(ctx, goEventType)).Description, "Second")
	testutil.AssertEqual(t, "schema count", len(*o.requireValid(api.List(ctx, &svix.EventTypeListOptions{WithContent: new(true)})).Data[0].Schemas), 1)
}

func (o goOperations) manageEndpoints() {
	t, ctx, api := o.t, o.t.Context(), o.client.Endpoint
	o.requireValid(api.Create(ctx, goApp, models.EndpointIn{Url: o.receiver.URL, Uid: new(goEndpoint), Version: new(uint16(1)), Channels: []string{"c"}}, nil))
	o.requireValid(api.Update(ctx, goApp, goEndpoint, models.EndpointUpdate{Url: o.receiver.URL, Uid: new(goEndpoint), RateLimit: new(uint16(100))}))
	o.requireValid(api.Patch(ctx, goApp, goEndpoint, models.EndpointPatch{FilterTypes: utils.NewNullable([]string{goEventType})}))
	testutil.AssertEqual(t, "filterTypes", o.requireValid(api.Get(ctx, goApp, goEndpoint)).FilterTypes[0], goEventType)
	testutil.AssertEqual(t, "rateLimit", *o.requireValid(api.List(ctx, goApp, nil)).Data[0].RateLimit, 100)
	testutil.RequireNoError(t, api.UpdateHeaders(ctx, goApp, goEndpoint, models.EndpointHeadersIn{Headers: map[string]string{"X-Api-Key": "k"}}))
	testutil.RequireNoError(t, api.PatchHeaders(ctx, goApp, goEndpoint, models.EndpointHeadersPatchIn{Headers: map[string]string{"X-Plan": "pro"}}))
	headers := o.requireValid(api.GetHeaders(ctx, goApp, goEndpoint))
	testutil.AssertEqual(t, "headers", headers.Headers["X-Plan"]+" "+headers.Sensitive[0], "pro X-Api-Key")

	secrets := []string{o.requireValid(api.GetSecret(ctx, goApp, goEndpoint)).Key, "whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD"}
	testutil.RequireNoError(t, api.RotateSecret(ctx, goApp, goEndpoint, models.EndpointSecretRotateIn{Key: &secrets[1]}, nil))
	o.requireValid(api.SendExample(ctx, goApp, goEndpoint, models.EventExampleIn{EventType: goEventType}, nil))
	request := o.receiver.WaitForRequest()
	testutil.AssertEqual(t, "example", string(request.Body), `{"example":true}`)
	for _, secret := range secrets {
		testutil.RequireNoError(t, testutil.RequireValue(svix.NewWebhook(secret))(t).Verify(request.Body, request.Header))
	}
	since := time.Now().Add(-time.Hour)
	o.requireValid(api.Recover(ctx, goApp, goEndpoint, models.RecoverIn{Since: since}, nil))
	o.requireValid(api.ReplayMissing(ctx, goApp, goEndpoint, models.ReplayIn{Since: since}, nil))
	testutil.WaitUntil(t, "the example counts as a success", func() bool {
		return o.requireValid(api.GetStats(ctx, goApp, goEndpoint, nil)).Success == 1
	})
}

func (o goOperations) manageMessages() {
	t, ctx, api, attemptAPI := o.t, o.t.Context(), o.client.Message, o.client.MessageAttempt
	input := models.MessageIn{EventType: goEventType, EventId: new("go-1"), Channels: []string{"c"}, Payload: map[string]any{"text": "a"}}
	message := o.requireValid(api.Create(ctx, goApp, input, nil))
	testutil.AssertEqual(t, "svix-id", o.receiver.WaitForRequest().Header.Get("svix-id"), message.Id)
	_, err := api.Create(ctx, goApp, input, nil)
	assertSvixStatus(t, err, http.StatusConflict)
	testutil.AssertEqual(t, "payload", o.requireValid(api.Get(ctx, goApp, "go-1", nil)).Payload["text"], "a")
	filter := &svix.MessageListOptions{Channel: new("c"), EventTypes: &[]string{goEventType, "other"}}
	testutil.AssertEqual(t, "message count", len(o.requireValid(api.List(ctx, goApp, filter)).Data), 1)

	var attempts []models.MessageAttemptOut
	waitForAttempts := func(count int) {
		testutil.WaitUntil(t, "the attempts are listed", func() bool {
			attempts = o.requireValid(attemptAPI.ListByMsg(ctx, goApp, message.Id, nil)).Data
			return len(attempts) == count
		})
	}
	waitForAttempts(1)
	testutil.RequireNoError(t, attemptAPI.Resend(ctx, goApp, "go-1", goEndpoint, nil))
	waitForAttempts(2)
	testutil.AssertEqual(t, "triggerType", o.requireValid(attemptAPI.Get(ctx, goApp, "go-1", attempts[0].Id)).TriggerType, models.MESSAGEATTEMPTTRIGGERTYPE_MANUAL)
	successes := &svix.MessageAttemptListByEndpointOptions{Status: new(models.MESSAGESTATUS_SUCCESS), StatusCodeClass: new(models.STATUSCODECLASS_CODE2XX)}
	testutil.AssertEqual(t, "attempt count", len(o.requireValid(attemptAPI.ListByEndpoint(ctx, goApp, goEndpoint, successes)).Data), 3)
	testutil.AssertEqual(t, "attempted message", o.requireValid(attemptAPI.ListAttemptedMessages(ctx, goApp, goEndpoint, nil)).Data[0].Id, message.Id)
	testutil.AssertEqual(t, "attempted endpoint", *o.requireValid(attemptAPI.ListAttemptedDestinations(ctx, goApp, "go-1", nil)).Data[0].Uid, goEndpoint)
	testutil.RequireNoError(t, attemptAPI.ExpungeContent(ctx, goApp, "go-1", attempts[0].Id))
	testutil.RequireNoError(t, api.ExpungeContent(ctx, goApp, "go-1"))
}

func (o goOperations) managePortalTokens(serverURL string) {
	t, ctx, api := o.t, o.t.Context(), o.client.Authentication
	first := o.newClient(serverURL, o.requireValid(api.AppPortalAccess(ctx, goApp, models.AppPortalAccessIn{}, nil)).Token)
	second := o.newClient(serverURL, o.requireValid(api.DashboardAccess(ctx, goApp, nil)).Token) //nolint:staticcheck // deprecated, but the server must still support it
	testutil.RequireNoError(t, first.Authentication.Logout(ctx, nil))
	o.requireValid(second.Endpoint.List(ctx, goApp, nil))
	testutil.RequireNoError(t, api.ExpireAll(ctx, goApp, models.ApplicationTokenExpireIn{}, nil))
	_, err := second.Endpoint.List(ctx, goApp, nil)
	assertSvixStatus(t, err, http.StatusUnauthorized)
}
