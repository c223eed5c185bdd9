package contracts

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestPublish_SchemaViolation_IsRejectedWithPath(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, st.WithCatalog(t, `
eventTypes:
  order.paid:
    schema: {type: object, properties: {items: {type: array, items: {properties: {sku: {type: string}}}}}}
  alert.firing:
    schema: {properties: {rule: {enum: [error_spike]}}}
`))
	c := newCustomer(t, s, "standard")
	validEvent := tidings.Event{Type: "order.paid", Data: []byte(`{"items":[{"sku":"mug"}]}`)}
	invalidEvent := tidings.Event{Type: "order.paid", Data: []byte(`{"items":[{"sku":"mug"},{"sku":7}]}`)}
	_, publishErr := c.Publish(t.Context(), invalidEvent)
	_, batchErr := c.PublishBatch(t.Context(), []tidings.Event{validEvent, invalidEvent})
	_, reportErr := c.Report(t.Context(), "alert", "site-1", siteDownReport)
	for field, err := range map[string]error{"data.items[1].sku": publishErr, "events[1].data.items[1].sku": batchErr, "data.rule": reportErr} {
		assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeSchemaViolation, field)
	}
	c.publishEvent(validEvent)
	c.publishEvent(tidings.Event{Type: "not.listed", Data: invalidEvent.Data})
	testutil.AssertEqual(t, "event count", len(testutil.CollectAll(t, c.Events(t.Context(), tidings.EventQuery{}))), 2)
}

// startWithEditableProfile starts a server whose profile "edited" extends foreshock. restartWithOverrides restarts it with different
// YAML keys in that profile.
func startWithEditableProfile(t *testing.T) (c *customer, restartWithOverrides func(overrides string)) {
	const catalogFormat = "profiles: {edited: {extends: foreshock, %s}}"
	s := st.StartServer(t, st.WithCatalog(t, fmt.Sprintf(catalogFormat, "timeout: 9s")))
	c = newCustomer(t, s, "edited")
	c.Profile = "foreshock" // selects the scheme in hasValidSignature
	return c, func(overrides string) {
		st.WithCatalog(t, fmt.Sprintf(catalogFormat, overrides))(&s.Config)
		c.restartServer(s)
	}
}

func TestProfileEdit_OverlapRemoved_PreviousSecretStopsSigning(t *testing.T) {
	t.Parallel()
	c, restartWithOverrides := startWithEditableProfile(t)
	currentSecret := c.rotateSigningSecret(tidings.Rotation{}).SigningSecret
	restartWithOverrides("rotation: {overlap: 0s}")
	c.assertSignedByFirst(1, currentSecret, c.SigningSecret)
	testutil.AssertEqual(t, "overlapUntil is zero", c.getDestination().OverlapUntil.IsZero(), true)
}

func TestRotateSecret_SecretInvalidForProfile_RestoresDelivery(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "standard")
	// A node with an older catalog can store such a secret.
	testutil.RequireNoError(t, s.Store.RunTransaction(t.Context(), func(tx *store.Tx) error {
		destination := testutil.RequireValue(tx.ListDestinations("", "", "", 1))(t)[0].Destination
		destination.Credentials.Secret = "no base64!"
		return tx.SaveDestination(destination)
	}))
	failedDelivery := c.waitForFailure(c.publishEvent(tidings.Event{}))
	testutil.AssertEqual(t, "reason", failedDelivery.Reason, tidings.DestinationCorrupt)
	c.rotateSigningSecret(tidings.Rotation{})
	testutil.AssertEqual(t, "test state after the rotation", c.sendTestDelivery(tidings.Test{}).State, tidings.Succeeded)
}

func TestProfileEdit_HeaderCollision_OverridesDestinationHeader(t *testing.T) {
	t.Parallel()
	c, restartWithOverrides := startWithEditableProfile(t)
	c.applyChange(tidings.DestinationChange{Headers: &map[string]string{"x-account": "mine"}})
	restartWithOverrides("headers: {X-Account: $tenant}")
	testutil.AssertEqual(t, "X-Account values", fmt.Sprint(c.deliverEvent().Header.Values("X-Account")), "[edited]")
}

func TestChangeDestination_AuthCollidesWithSignatureHeader_IsRejected(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, st.WithCatalog(t, "profiles: {authorizing: {extends: github, signature: {header: authorization}}}"))
	c := newCustomer(t, s, "authorizing")
	_, err := c.ChangeDestination(t.Context(), c.ID, tidings.DestinationChange{Auth: &tidings.Auth{Type: tidings.AuthBearer, Token: "t"}})
	assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeInvalid, "auth.type")
}
