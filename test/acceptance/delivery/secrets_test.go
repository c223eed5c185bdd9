package delivery

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

var customSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("CANARY-of-the-signing-secret"))

// dumpDatabase returns every byte of SQLite's files, or every value in PostgreSQL's tables.
func dumpDatabase(t *testing.T, s *servertest.Server) string {
	var dump bytes.Buffer
	if s.Config.Database == "" {
		s.StopGracefully()
		for _, file := range testutil.RequireValue(filepath.Glob(filepath.Join(s.Config.Data, "*")))(t) {
			dump.Write(testutil.RequireValue(os.ReadFile(file))(t))
		}
		return dump.String()
	}
	db := openDatabase(t, s)
	var tables string
	testutil.RequireNoError(t, db.QueryRow(`SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = 'public'`).Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		rows := testutil.RequireValue(db.Query(`SELECT * FROM ` + table))(t)
		var values []any
		for range testutil.RequireValue(rows.Columns())(t) {
			values = append(values, new(sql.RawBytes))
		}
		for rows.Next() {
			testutil.RequireNoError(t, rows.Scan(values...))
			for _, value := range values {
				dump.Write(*value.(*sql.RawBytes))
			}
		}
		testutil.RequireNoError(t, rows.Err())
	}
	return dump.String()
}

func TestGuarantee_Secrets_AppearInNoOutputOrStoredPlaintext(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		ctx, echoReceiver, abortingReceiver := t.Context(), servertest.NewReceiver(t), servertest.NewReceiver(t)
		abortingReceiver.SetHandler(abortConnection)
		echoReceiver.SetHandler(func(w http.ResponseWriter, r servertest.Request) {
			w.Header().Set("Location", r.Target+"/")
			w.WriteHeader(http.StatusPermanentRedirect)
			fmt.Fprint(w, r.Target, r.Header)
		})
		change := destinationChange{SigningSecret: &customSecret, Headers: &map[string]string{"X-Key": "CANARY-header"}, Retry: servertest.NewRetrySchedule(),
			Auth: &tidings.Auth{Type: tidings.AuthBearer, Token: "CANARY-token"}}
		createDestination(t, client, "echo", echoReceiver.URL+"/CANARY-path?CANARY-query", change)
		createDestination(t, client, "aborting", abortingReceiver.URL+"/CANARY-path", change)
		rotated := testutil.RequireValue(client.RotateSecret(ctx, "echo", tidings.Rotation{}))(t).SigningSecret
		key := testutil.RequireValue(client.CreateKey(ctx, tidings.NewKey{Role: tidings.RoleTenant}))(t).Key
		servertest.PublishEvent(t, client, tidings.Event{Data: []byte(`{"plain":"PLAINTEXT"}`)})
		servertest.WaitForEmptyQueue(t, client)

		outputs := map[string]string{"the metrics": s.SendRequest("GET /metrics", "").Body, "the keys": s.SendRequest("GET /v1/keys", "").Body,
			"a destination": strings.NewReplacer("CANARY-path", "", "CANARY-query", "").Replace(s.SendRequest("GET /v1/destinations", "").Body),
			"an attempt":    fmt.Sprint(servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Destination: "aborting"}, 1))}
		for _, fields := range []string{`"url":"https://x/CANARY%zz"`, `"url":"https://u:CANARY@x/"`, `"url":"CANARY"`, `"signingSecret":"CANARY"`,
			`"headers":{"X-Key":"CANARY\n"}`, `"auth":{"type":"basic","token":"CANARY"}`, `"auth":"CANARY"`, `"url":CANARY`} {
			outputs["the error response to "+fields] = s.SendRequest("PATCH /v1/destinations/echo?tenant=acme", "{"+fields+"}").Body
		}
		outputs["the database"], outputs["the log"] = dumpDatabase(t, s), s.GetLog()
		if !strings.Contains(outputs["the database"], "PLAINTEXT") {
			t.Fatal("the database dump lacks the plaintext payload, so it would not reveal a plaintext secret")
		}
		for source, text := range outputs {
			for _, secret := range []string{"CANARY", customSecret, rotated, key, servertest.AdminKey, servertest.MasterKey} {
				if strings.Contains(text, secret) {
					t.Errorf("found a secret in %s: %s", source, secret)
				}
			}
		}
	})
}

func TestSigning_CustomSecret_IsDecodedPerProfile(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		_, standard := servertest.CreateReceiverDestination(t, client, destinationChange{SigningSecret: &customSecret})
		_, mosaic := servertest.CreateReceiverDestination(t, client, destinationChange{SigningSecret: &customSecret, Profile: new("mosaic")})
		servertest.PublishEvent(t, client, tidings.Event{})
		if !standard.WaitForRequest().IsSignedWith(customSecret) {
			t.Error("the standard profile's signature does not use the decoded secret")
		}
		r, mac := mosaic.WaitForRequest(), hmac.New(sha256.New, []byte(customSecret))
		fmt.Fprintf(mac, "%s.%s", r.Header.Get("Mosaic-Timestamp"), r.Body)
		if r.Header.Get("Mosaic-Signature") != "v1="+hex.EncodeToString(mac.Sum(nil)) {
			t.Error("the mosaic profile's signature does not use the whole secret string")
		}
	})
}

func TestRotateSecret_AttemptInFlight_AppliesToNextAttempt(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{MaxInFlight: new(1)})
		blocked, unblock := make(chan struct{}), make(chan struct{})
		receiver.SetHandler(func(http.ResponseWriter, servertest.Request) {
			if len(receiver.ListRequests()) == 20 {
				close(blocked)
				<-unblock
			}
		})
		publishEvents(t, client, 40, nil)
		<-blocked
		secret, err := client.RotateSecret(t.Context(), destination.ID, tidings.Rotation{Overlap: new(tidings.Duration(0))})
		close(unblock)
		testutil.RequireNoError(t, err)
		servertest.WaitForEmptyQueue(t, client)
		for i, r := range receiver.ListRequests() {
			if r.IsSignedWith(secret.SigningSecret) != (i >= 20) || r.IsSignedWith(destination.SigningSecret) != (i < 20) {
				t.Fatalf("request %d is signed with the wrong secret, expected the new one from request 21", i+1)
			}
		}
	})
}
