package sqs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tidings/tidings/internal/testutil"
)

func TestFindCredentials_SeveralOrigins_PrefersConfigThenEnvironmentThenContainer(t *testing.T) {
	for _, name := range []string{"ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "CONTAINER_CREDENTIALS_RELATIVE_URI", "CONTAINER_CREDENTIALS_FULL_URI", "CONTAINER_AUTHORIZATION_TOKEN_FILE"} {
		t.Setenv("AWS_"+name, "")
	}
	if _, err := FindCredentials(aws.Credentials{}); err == nil {
		t.Fatal("err=nil with no credentials, expected an error")
	}
	getKeyID := func(configured aws.Credentials) string {
		return testutil.RequireValue(testutil.RequireValue(FindCredentials(configured))(t).Retrieve(t.Context()))(t).AccessKeyID
	}
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"AccessKeyId":%q,"SecretAccessKey":"s","Token":"t","Expiration":"2100-01-01T00:00:00Z"}`, "role for "+r.Header.Get("Authorization"))
	}))
	defer agent.Close()
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "pod")
	testutil.AssertEqual(t, "container", getKeyID(aws.Credentials{}), "role for pod")
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	testutil.AssertEqual(t, "environment", getKeyID(aws.Credentials{}), "environment")
	testutil.AssertEqual(t, "config", getKeyID(aws.Credentials{AccessKeyID: "config", SecretAccessKey: "s"}), "config")
}
