package interop

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/google/go-github/v94/github"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/docgentest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// A batchVerifier returns one result per request: nil if its signature is valid for secret.
type batchVerifier func(t *testing.T, secret string, requests ...docgentest.Request) []error

func TestVendorLibraries_MatchingProfile_AcceptDeliveriesAndRejectForgeries(t *testing.T) {
	server := binarytest.StartServer(t)
	for _, testCase := range []struct {
		name, profile string
		verify        batchVerifier
	}{
		{"Standard Webhooks", "standard", newBatchVerifier(verifyStandard)},
		{"Standard Webhooks", "cloudevents", newBatchVerifier(verifyStandard)},
		{"Svix", "svix", verifySvix},
		{"Svix", "standard", verifySvix},
		{"stripe-go", "stripe", newBatchVerifier(verifyStripe)},
		{"go-github", "github", newBatchVerifier(verifyGitHub)},
	} {
		t.Run(testCase.name+"/"+testCase.profile, func(t *testing.T) {
			p, _ := profile.GetBuiltin(testCase.profile)
			d := newTestDestination(t, server.Client, p.Name)
			validRequests := []docgentest.Request{d.deliverEvent(t), d.deliverTestEvent(t)}
			if p.Overlap > 0 {
				newSecret := d.rotateSecret(t)
				dualSignedRequest := d.deliverEvent(t)
				validRequests = append(validRequests, dualSignedRequest)
				if err := testCase.verify(t, newSecret, dualSignedRequest)[0]; err != nil {
					t.Errorf("verification with the new secret failed: %v", err)
				}
			}
			if err := errors.Join(testCase.verify(t, d.initialKey, validRequests...)...); err != nil {
				t.Errorf("a valid delivery was rejected: %v", err)
			}
			if testCase.verify(t, p.NewSecret(), validRequests[0])[0] == nil {
				t.Error("verification with an unrelated secret succeeded, expected an error")
			}

			var names []string
			var forgeries []docgentest.Request
			for name, forged := range docgentest.BuildForgeries(p, validRequests[0]) {
				names, forgeries = append(names, name), append(forgeries, forged)
			}
			for i, err := range testCase.verify(t, d.initialKey, forgeries...) {
				if err == nil {
					t.Errorf("%s: verification of the forgery succeeded, expected an error", names[i])
				}
			}
		})
	}
}

func newBatchVerifier(verify func(secret string, r docgentest.Request) error) batchVerifier {
	return func(_ *testing.T, secret string, requests ...docgentest.Request) (results []error) {
		for _, r := range requests {
			results = append(results, verify(secret, r))
		}
		return results
	}
}

func verifyStandard(secret string, r docgentest.Request) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(r.Body, r.Header)
}

// The profile has the structure of a Stripe event, but specifies no Stripe API version.
func verifyStripe(secret string, r docgentest.Request) error {
	event, err := webhook.ConstructEventWithOptions(r.Body, r.Header.Get("Stripe-Signature"), secret,
		webhook.ConstructEventOptions{IgnoreAPIVersionMismatch: true})
	if err == nil && (event.ID == "" || event.Type == "" || event.Created == 0 || len(event.Data.Object) == 0) {
		return fmt.Errorf("the event is incomplete: %+v", event)
	}
	return err
}

func verifyGitHub(secret string, r docgentest.Request) error {
	req := httptest.NewRequest(http.MethodPost, r.Target, bytes.NewReader(r.Body))
	req.Header = r.Header
	if github.WebHookType(req) == "" || github.DeliveryID(req) == "" {
		return errors.New("the event type header or the delivery ID header is missing")
	}
	_, err := github.ValidatePayload(req, []byte(secret))
	return err
}

func verifySvix(t *testing.T, secret string, requests ...docgentest.Request) []error {
	node := pgtest.RequireProgram(t, "node")
	if _, err := os.Stat("node_modules/svix"); err != nil {
		t.Log("run npm ci in test/interop")
		pgtest.RequireProgram(t, "node_modules/svix") // skips, or fails in CI
	}
	type request struct {
		Headers map[string]string `json:"headers"`
		Body    string            `json:"body"`
	}
	input := struct {
		Secret   string    `json:"secret"`
		Requests []request `json:"requests"`
	}{Secret: secret}
	for _, r := range requests {
		headers := map[string]string{}
		for name, values := range r.Header {
			headers[name] = values[0]
		}
		input.Requests = append(input.Requests, request{headers, string(r.Body)})
	}
	encoded, err := json.Marshal(input)
	testutil.RequireNoError(t, err)
	script := exec.CommandContext(t.Context(), node, "svix.mjs")
	script.Stdin, script.Stderr = bytes.NewReader(encoded), t.Output()
	output, err := script.Output()
	testutil.RequireNoError(t, err)

	var errorMessages []string
	testutil.RequireNoError(t, json.Unmarshal(output, &errorMessages))
	results := make([]error, len(requests))
	for i := range results {
		if errorMessages[i] != "" {
			results[i] = errors.New(errorMessages[i])
		}
	}
	return results
}
