package sqs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/platform/broker/awsclient"
)

const (
	requestTimeout = (longPollSeconds + 10) * time.Second
	// maxResponseBytes holds ten messages of 1 MiB in which every byte is escaped.
	maxResponseBytes = 64 << 20
	maxErrorBytes    = 4 << 10
)

// A client calls the actions of one queue. It follows no redirect.
type client struct {
	transport   *http.Transport
	endpoint    *url.URL
	queueURL    string
	region      string
	credentials aws.CredentialsProvider
}

func newClient(c Config) *client {
	return &client{
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: c.TLS, MaxIdleConnsPerHost: maxConcurrentRequests},
		endpoint:  &url.URL{Scheme: c.QueueURL.Scheme, Host: c.QueueURL.Host, Path: "/"},
		queueURL:  c.QueueURL.String(), region: cmp.Or(c.Region, awsclient.InferRegion(c.QueueURL.Hostname())), credentials: c.Credentials,
	}
}

func (c *client) callAction(ctx context.Context, action string, input, output any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := c.buildSignedRequest(ctx, action, input)
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		// The message is omitted, because that of a signature mismatch quotes the session token.
		var failure struct {
			Type string `json:"__type"`
		}
		_ = json.UnmarshalRead(io.LimitReader(response.Body, maxErrorBytes), &failure) // the status suffices
		return fmt.Errorf("%s: status %d %s", action, response.StatusCode, failure.Type)
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxResponseBytes), output); err != nil {
		return fmt.Errorf("%s: read the response: %w", action, err)
	}
	return nil
}

func (c *client) buildSignedRequest(ctx context.Context, action string, input any) (*http.Request, error) {
	credentials, err := c.credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {"AmazonSQS." + action}, "User-Agent": {broker.ClientName}}
	return request, awsclient.NewSigner("sqs", c.region, credentials).SignRequest(ctx, request.Method, c.endpoint, request.Header, body)
}

func (c *client) Close() { c.transport.CloseIdleConnections() }
