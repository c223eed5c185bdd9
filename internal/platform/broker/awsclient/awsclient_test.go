package awsclient

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/tidings/tidings/internal/testutil"
)

func TestInferRegion_Host_ReturnsItsRegionOrDefault(t *testing.T) {
	for host, expected := range map[string]string{
		"sqs.eu-west-1.amazonaws.com":                     "eu-west-1",
		"bucket.s3.dualstack.us-gov-west-1.amazonaws.com": "us-gov-west-1",
		"storage.example.com":                             DefaultRegion,
	} {
		testutil.AssertEqual(t, host, InferRegion(host), expected)
	}
}

func TestSignRequest_ExplicitDefaultPort_SignsTheHostAsSent(t *testing.T) {
	credentials, header := aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}, http.Header{}
	target := &url.URL{Scheme: "https", Host: "sqs.example.com:443", Path: "/"}
	testutil.RequireNoError(t, NewSigner("sqs", DefaultRegion, credentials).SignRequest(t.Context(), http.MethodPost, target, header, nil))

	// The signature does not cover the scheme, and the SDK keeps port 443 under http.
	expected := &http.Request{Method: http.MethodPost, URL: &url.URL{Scheme: "http", Host: target.Host, Path: "/"}, Header: header.Clone()}
	signedAt := testutil.RequireValue(time.Parse("20060102T150405Z", header.Get("X-Amz-Date")))(t)
	testutil.RequireNoError(t, v4.NewSigner().SignHTTP(t.Context(), credentials, expected, header.Get("X-Amz-Content-Sha256"), "sqs", DefaultRegion, signedAt))
	testutil.AssertEqual(t, "Authorization", header.Get("Authorization"), expected.Header.Get("Authorization"))
}
