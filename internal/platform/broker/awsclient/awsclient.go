// Package awsclient signs requests to AWS and compatible services. It has no credential chain: it reads no
// environment variable, file or metadata service. It also avoids the SDK's service packages, whose size
// and initialization every server would pay for.
package awsclient

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// DefaultRegion is what most compatible services expect.
const DefaultRegion = "us-east-1"

var regionPattern = regexp.MustCompile(`(?:^|\.)(?:sqs|s3)(?:-fips)?(?:\.dualstack)?\.([a-z]+(?:-[a-z]+)+-\d+)\.`)

// InferRegion returns the region in a host such as sqs.eu-west-1.amazonaws.com, or DefaultRegion.
func InferRegion(host string) string {
	matches := regionPattern.FindAllStringSubmatch(host, -1)
	if matches == nil {
		return DefaultRegion
	}
	return matches[len(matches)-1][1] // an earlier match is part of a bucket name
}

// A Signer adds Signature Version 4 to the requests for one service. It is safe for concurrent use.
type Signer struct {
	service, region string
	credentials     aws.Credentials
	signer          *v4.Signer
}

// NewSigner returns a signer for service, such as "sqs".
func NewSigner(service, region string, credentials aws.Credentials) *Signer {
	// S3 signs the path as it is sent. The path of an SQS request needs no escaping.
	signer := v4.NewSigner(func(options *v4.SignerOptions) { options.DisableURIPathEscaping = true })
	return &Signer{service: service, region: region, credentials: credentials, signer: signer}
}

// SignRequest adds the signature to header, whose names must be in canonical form.
func (s *Signer) SignRequest(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) error {
	digest := sha256.Sum256(body)
	payloadHash := hex.EncodeToString(digest[:])
	header.Set("X-Amz-Content-Sha256", payloadHash)
	targetCopy := *target // SignHTTP modifies the URL
	// With a scheme, SignHTTP would sign the host without an explicit default port, which net/http sends.
	targetCopy.Scheme = ""
	request := &http.Request{Method: method, URL: &targetCopy, Header: header, ContentLength: int64(len(body))}
	return s.signer.SignHTTP(ctx, s.credentials, request, payloadHash, s.service, s.region, time.Now())
}
