package brokertest

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/tidings/tidings/internal/platform/broker/awsclient"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// S3 is a MinIO process, which verifies signatures.
type S3 struct {
	*process
	// URL is the endpoint.
	URL    string
	signer *awsclient.Signer
	client *http.Client
}

// StartS3 starts a server.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	program := pgtest.RequireProgram(t, "minio")
	s := &S3{process: newProcess(t, "API: http"), signer: awsclient.NewSigner("s3", Region, awsCredentials),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	t.Cleanup(s.client.CloseIdleConnections)
	s.workspace.Env = append(s.workspace.Env, "MINIO_ROOT_USER="+AccessKeyID, "MINIO_ROOT_PASSWORD="+SecretAccessKey,
		"MINIO_SITE_REGION="+Region, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on")
	s.URL = "http://" + s.startOnFreePort(t, func(port int) []string {
		return []string{program, "server", "--address", formatLoopbackAddress(port), "data"}
	})
	return s
}

// SendRequest sends a signed request, and returns an error unless the status is 200. target is percent-encoded.
func (s *S3) SendRequest(t testing.TB, method, target string, header http.Header, body []byte) (http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+target, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if header != nil {
		request.Header = header
	}
	if err := s.signer.SignRequest(t.Context(), method, request.URL, request.Header, body); err != nil {
		return nil, nil, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: status %d: %s", method, target, response.StatusCode, content)
	}
	return response.Header, content, err
}

// CreateChannel creates a bucket.
func (s *S3) CreateChannel(t testing.TB) string {
	t.Helper()
	bucket := generateChannelName()
	_, _, err := s.SendRequest(t, http.MethodPut, "/"+bucket, nil, nil)
	testutil.RequireNoError(t, err)
	return bucket
}

// ReadMessages returns up to 1,000 objects, by key. Their headers are the metadata and Content-Type.
func (s *S3) ReadMessages(t testing.TB, bucket string) (messages []Message) {
	t.Helper()
	_, content, err := s.SendRequest(t, http.MethodGet, "/"+url.PathEscape(bucket)+"?list-type=2", nil, nil)
	testutil.RequireNoError(t, err)
	var listing struct {
		Keys []string `xml:"Contents>Key"`
	}
	testutil.RequireNoError(t, xml.Unmarshal(content, &listing))
	for _, key := range listing.Keys {
		header, body, err := s.SendRequest(t, http.MethodGet, httpbinding.EscapePath("/"+bucket+"/"+key, false), nil, nil)
		testutil.RequireNoError(t, err)
		message := Message{Key: key, Headers: map[string]string{"content-type": header.Get("Content-Type")}, Body: body}
		for name, values := range header {
			if name, isMetadata := strings.CutPrefix(strings.ToLower(name), "x-amz-meta-"); isMetadata {
				message.Headers[name] = values[0]
			}
		}
		messages = append(messages, message)
	}
	return messages
}
