package e2e

import (
	"crypto/hmac"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const exampleCatalogPath = "../../examples/catalog/catalog.yaml"

func writeCatalog(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "catalog.yaml")
	testutil.RequireNoError(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func TestServe_ExampleCatalog_AppliesProfileAndSchemas(t *testing.T) {
	t.Parallel()
	client := binarytest.StartServer(t, "--catalog", exampleCatalogPath, "--profile", "parcelwren").Client.For("shop")
	destination, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	key := testutil.RequireValue(hex.DecodeString(strings.TrimPrefix(destination.SigningSecret, "pwk_")))(t)
	assertSignedRequest := func(expectedText string) {
		t.Helper()
		r := receiver.WaitForRequest()
		timestamp, signature, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("X-Parcelwren-Signature"), "ts="), ";sig=")
		mac := hmac.New(sha512.New, key)
		fmt.Fprintf(mac, "v2:%s:%s:%s", timestamp, r.Header.Get("X-Parcelwren-Ref"), r.Body)
		if signature != base64.StdEncoding.EncodeToString(mac.Sum(nil)) || !strings.Contains(string(r.Body), expectedText) ||
			r.Header.Get("User-Agent") != "Parcelwren-Hooks/2" || r.Header.Get("X-Parcelwren-Try") != "1" {
			t.Errorf("header=%v, body=%s; expected a signed request with %s", r.Header, r.Body, expectedText)
		}
	}
	servertest.PublishEvent(t, client, tidings.Event{ID: "p1", Type: "parcel.delivered", OccurredAt: time.Unix(1790000000, 0), Data: []byte(`{"trackingNumber":"PW204817"}`)})
	assertSignedRequest(`{"apiVersion":2,"account":"shop","notification":{"ref":"p1","kind":"parcel.delivered","happened":1790000000,"parcel":{"trackingNumber":"PW204817"}}}`)
	testutil.RequireValue(client.TestDestination(t.Context(), destination.ID, tidings.Test{EventType: "parcel.delivered"}))(t)
	assertSignedRequest(`"weightKg":1.20,"place":"front desk"},"sandbox":true}`)
	testutil.RequireValue(client.Report(t.Context(), "hold", "PW204817", tidings.Report{Data: []byte(`{"trackingNumber":"PW204817","reason":"customs"}`)}))(t)
	assertSignedRequest(`"kind":"parcel.held"`)
	_, err := client.Publish(t.Context(), tidings.Event{Type: "parcel.delivered", Data: []byte(`{"trackingNumber":"204817"}`)})
	if !tidings.HasCode(err, tidings.CodeSchemaViolation) {
		t.Errorf("err=%v, expected a schema violation", err)
	}
}

func TestCheck_ByteOrderMarkAndCRLF_PrintsSameSamples(t *testing.T) {
	t.Parallel()
	runCheck := func(file string) string {
		return string(testutil.RequireValue(binarytest.NewCommand(t, "check", file).Output())(t))
	}
	printed := runCheck(exampleCatalogPath)
	for _, expectedText := range []string{"X-Parcelwren-Signature: ts=", `"apiVersion":2`, "mosaic-signature: v1=", "Foreshock-Signature: t=", "parcel.held"} {
		if !strings.Contains(printed, expectedText) {
			t.Errorf("%q is not in:\n%s", expectedText, printed)
		}
	}
	windowsCatalog := "\ufeff" + strings.ReplaceAll(string(testutil.RequireValue(os.ReadFile(exampleCatalogPath))(t)), "\n", "\r\n")
	if actual := runCheck(writeCatalog(t, windowsCatalog)); actual != printed {
		t.Errorf("output differs with a byte order mark and CRLF:\n%s", actual)
	}
}

// runFailingCommand runs a command that must exit with code 1, and returns its combined output.
func runFailingCommand(t *testing.T, environment []string, arguments ...string) string {
	t.Helper()
	var output strings.Builder
	command := binarytest.NewCommand(t, arguments...)
	command.Env, command.Stdout, command.Stderr = append(command.Env, environment...), &output, &output
	testutil.RequireNoError(t, command.Start())
	defer time.AfterFunc(testutil.DefaultTimeout, func() { _ = command.Process.Kill() }).Stop()
	if err := command.Wait(); command.ProcessState.ExitCode() != 1 {
		t.Errorf("%v ended with %v, expected exit code 1:\n%s", arguments, err, &output)
	}
	return output.String()
}

func TestCheckAndServe_InvalidCatalog_ListErrorsAndFail(t *testing.T) {
	t.Parallel()
	file := writeCatalog(t, "profiles:\n  quick:\n    extends: mosaic\n    timeout: 10\n  other:\n    extends: mozaic\n")
	s := binarytest.NewServer(t, "--catalog", file)
	for _, arguments := range [][]string{{"check", file}, append([]string{"serve"}, s.Flags...)} {
		output := runFailingCommand(t, s.Env, arguments...)
		if !strings.Contains(output, file+`:4: "10" is not a duration`) || !strings.Contains(output, file+":6: ") {
			t.Errorf("%s: expected errors at lines 4 and 6 in:\n%s", arguments[0], output)
		}
	}
}

func TestServe_UsedProfileMissingFromCatalog_FailsToStart(t *testing.T) {
	t.Parallel()
	catalogFlags := []string{"--catalog", writeCatalog(t, "profiles: {quick: {extends: mosaic}}")}
	binarytest.RunOnEachDatabase(t, func(t *testing.T, s *binarytest.Server) {
		argumentsWithoutCatalog := append([]string{"serve"}, s.Flags[:len(s.Flags)-len(catalogFlags)]...)
		assertRestartFails := func() {
			s.StopGracefully()
			if output := runFailingCommand(t, s.Env, argumentsWithoutCatalog...); !strings.Contains(output, `lacks the profile "quick"`) {
				t.Errorf("expected a missing profile error in:\n%s", output)
			}
			s.StartProcess()
		}
		setProfile := func(name string) {
			testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{Profile: &name}))(t)
		}
		setProfile("quick")
		assertRestartFails()
		destination, _ := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
		setProfile("mosaic")
		assertRestartFails()
		testutil.RequireValue(s.Client.For("acme").ChangeDestination(t.Context(), destination.ID, tidings.DestinationChange{Profile: new("mosaic")}))(t)
		s.StopGracefully()
		s.Flags = argumentsWithoutCatalog[1:]
		s.StartProcess()
	}, catalogFlags...)
}
