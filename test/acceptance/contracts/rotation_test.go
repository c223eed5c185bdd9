package contracts

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// assertSignedByFirst sends a new delivery, and checks that exactly the first validCount of secrets verify it.
func (c *customer) assertSignedByFirst(validCount int, secrets ...string) {
	c.t.Helper()
	r := c.deliverEvent()
	for i, secret := range secrets {
		if isValid := hasValidSignature(c.Profile, r, secret); isValid != (i < validCount) {
			c.t.Errorf("profile=%s: secrets[%d] verifies=%t, expected %t", c.Profile, i, isValid, i < validCount)
		}
	}
}

func TestRotateSecret_ProfileWithoutOverlap_TakesEffectImmediately(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	for _, profile := range []string{"mosaic", "mosaicdeck", "github", "shopify"} {
		c := newCustomer(t, s, profile)
		_, err := c.RotateSecret(t.Context(), c.ID, tidings.Rotation{Overlap: new(tidings.Duration(time.Hour))})
		assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeInvalid, "overlap")
		c.assertSignedByFirst(1, c.SigningSecret)
		c.assertSignedByFirst(1, c.rotateSigningSecret(tidings.Rotation{}).SigningSecret, c.SigningSecret)
	}
}

func TestRotateSecret_WithOverlap_PreviousSecretSignsUntilExpiry(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for _, profile := range []string{"foreshock", "standard", "standard-ed25519", "stripe"} {
			c := newCustomer(t, s, profile)
			rotateSecret := func(overlap *tidings.Duration) string {
				secret := c.rotateSigningSecret(tidings.Rotation{Overlap: overlap})
				return secret.SigningSecret + secret.PublicKey
			}
			first, second := c.SigningSecret+c.PublicKey, rotateSecret(nil)
			testutil.AssertEqual(t, "default overlap", c.getDestination().OverlapUntil.Sub(s.Service.GetTime()).Round(time.Hour), 24*time.Hour)
			s.AdvanceClock(23 * time.Hour)
			third := rotateSecret(new(tidings.Duration(2 * time.Hour)))
			c.assertSignedByFirst(3, third, second, first)
			s.AdvanceClock(time.Hour)
			c.assertSignedByFirst(2, third, second, first)
			s.AdvanceClock(time.Hour)
			c.assertSignedByFirst(1, third, second, first)

			fourth := rotateSecret(nil)
			c.assertSignedByFirst(1, rotateSecret(new(tidings.Duration(0))), fourth, third)
		}
	})
}

func TestRotateSecret_ManyRotations_AtMostFourPreviousSecretsSign(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "foreshock")
	secretsNewestFirst := []string{c.SigningSecret}
	for range 6 {
		secretsNewestFirst = append([]string{c.rotateSigningSecret(tidings.Rotation{}).SigningSecret}, secretsNewestFirst...)
	}
	c.assertSignedByFirst(5, secretsNewestFirst...)
}

func TestRotateSecret_IdempotentReplay_ReturnsOnlyCurrentSecret(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		receiver := st.NewReceiver(t)
		createDestination := func() st.Response {
			return s.SendRequest("POST /v1/destinations?tenant=acme", `{"id":"d","profile":"mosaic","url":"`+receiver.URL+`","state":"paused"}`, "Idempotency-Key: create")
		}
		rotateSecret := func(key string) st.Response {
			return s.SendRequest("POST /v1/destinations/d/rotate-secret?tenant=acme", "", "Idempotency-Key: "+key)
		}
		assertSuperseded := func(response st.Response) {
			t.Helper()
			if response.Status != http.StatusConflict || getJSONString(t, []byte(response.Body), "code") != "secret_superseded" || strings.Contains(response.Body, "whsec_") {
				t.Errorf("status=%d body=%s, expected 409 secret_superseded with no secret", response.Status, response.Body)
			}
		}
		created := createDestination()
		testutil.AssertEqual(t, "status", created.Status, http.StatusCreated)
		s.AdvanceClock(48 * time.Hour) // idempotency keys of other operations expire after 24h
		testutil.AssertEqual(t, "replayed create response", createDestination().Body, created.Body)

		first := rotateSecret("one")
		testutil.AssertEqual(t, "rotation response contains a secret", strings.HasPrefix(getJSONString(t, []byte(first.Body), "data.signingSecret"), "whsec_"), true)
		s.AdvanceClock(48 * time.Hour)
		s.RestartServer()
		testutil.AssertEqual(t, "replayed rotation response", rotateSecret("one").Body, first.Body)
		assertSuperseded(createDestination())

		second := rotateSecret("two")
		assertSuperseded(rotateSecret("one"))
		testutil.AssertEqual(t, "replayed second rotation response", rotateSecret("two").Body, second.Body)
		testutil.AssertEqual(t, "list response contains a secret", strings.Contains(s.SendRequest("GET /v1/destinations", "").Body, "whsec_"), false)

		s.SendRequest("PATCH /v1/destinations/d?tenant=acme", `{"signingSecret":"one that I chose"}`)
		assertSuperseded(rotateSecret("two"))
	})
}

func TestRotateSecret_ConcurrentWithSameIdempotencyKey_CreatesOneSecret(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, clients := newCustomer(t, s, "mosaic"), startNodePair(s, "mosaic")
		secrets := make(chan string, 10)
		for i := range cap(secrets) {
			go func() {
				secret, err := clients[i%2].RotateSecret(tidings.WithIdempotencyKey(t.Context(), "key"), c.ID, tidings.Rotation{})
				if err != nil {
					t.Error(err)
				}
				secrets <- secret.SigningSecret
			}()
		}
		first := <-secrets
		for range cap(secrets) - 1 {
			testutil.AssertEqual(t, "secret", <-secrets, first)
		}
		c.assertSignedByFirst(1, first, c.SigningSecret)
	})
}

func TestChangeDestination_ProfileChanged_HasValidSecret(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "standard")
	profiles := s.Service.GetCatalog().ListProfiles()
	for _, from := range profiles {
		for _, to := range profiles {
			c.applyChange(tidings.DestinationChange{Profile: &from.Name})
			rotatedSecret := c.rotateSigningSecret(tidings.Rotation{})
			changedDestination := c.applyChange(tidings.DestinationChange{Profile: &to.Name})
			secret := changedDestination.SigningSecret + changedDestination.PublicKey
			if secret == "" {
				secret = rotatedSecret.SigningSecret
			}
			if !hasValidSignature(to.Name, c.deliverEvent(), secret) || strings.HasPrefix(secret, "whsk_") {
				t.Errorf("profile changed from %s to %s: key %q is private or does not verify", from.Name, to.Name, secret)
			}
		}
	}
}

func TestChangeDestination_ImportedSecret_SignsIfValid(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "mosaic")
	const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
	c.applyChange(tidings.DestinationChange{SigningSecret: new(secret)})
	c.assertSignedByFirst(1, secret, c.SigningSecret)
	c.Destination = c.applyChange(tidings.DestinationChange{Profile: new("standard")})
	testutil.AssertEqual(t, "new secret after the profile change", c.SigningSecret, "")
	c.assertSignedByFirst(1, secret)

	for _, invalidSecret := range []string{"", "not base64!", "whsec_c2hvcnQ=", secret + "\n"} {
		_, err := c.ChangeDestination(t.Context(), c.ID, tidings.DestinationChange{SigningSecret: &invalidSecret})
		assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeInvalid, "signingSecret")
	}
}

func TestChangeDestination_MaskedValue_IsNotStoredAsSecret(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "mosaic")
	masked := tidings.DestinationChange{URL: &c.receiver.URL, SigningSecret: new(tidings.Masked)}
	testutil.AssertEqual(t, "secret in the response", c.applyChange(masked).SigningSecret, "")
	c.assertSignedByFirst(1, c.SigningSecret, tidings.Masked)
	_, err := c.CreateDestination(t.Context(), tidings.NewDestination{DestinationChange: masked})
	assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeInvalid, "signingSecret")
}

func TestDestinationResponses_KeyPairProfile_OmitPrivateKey(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "standard-ed25519")
	path := "/v1/destinations/" + c.ID
	for _, response := range []st.Response{
		s.SendRequest("POST /v1/destinations?tenant=standard-ed25519", `{"url":"`+c.receiver.URL+`"}`),
		s.SendRequest("POST "+path+"/rotate-secret?tenant=standard-ed25519", ""),
		s.SendRequest("PATCH "+path+"?tenant=standard-ed25519", `{"signingSecret":"whsk_`+strings.Repeat("A", 43)+`="}`),
		s.SendRequest("GET "+path+"?tenant=standard-ed25519", ""),
	} {
		if !strings.Contains(response.Body, `"publicKey":"whpk_`) || strings.Contains(response.Body, "whsk_") {
			t.Errorf("body=%s, expected the public key and no private key", response.Body)
		}
	}
}
