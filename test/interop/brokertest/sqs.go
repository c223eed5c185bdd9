package brokertest

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/daemontest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// The region and the static credentials of SQS and S3.
const (
	Region          = "eu-west-1"
	AccessKeyID     = "test-access-key-id"
	SecretAccessKey = "test-secret-access-key"
)

var awsCredentials = aws.Credentials{AccessKeyID: AccessKeyID, SecretAccessKey: SecretAccessKey}

// SQS is moto, a simulator that verifies no signatures and keeps its queues in memory.
// So that they survive a restart, only a reverse proxy in front of moto is stopped and started.
type SQS struct {
	// URL is the endpoint.
	URL string
	// Client is built without the SDK's config package, so it has no other credentials or endpoint.
	Client *sqs.Client

	address  string
	handler  http.Handler
	proxy    *http.Server
	consumed map[string][]Message
}

// StartSQS starts a server. It takes seconds to start, so tests should share one.
func StartSQS(t testing.TB) *SQS {
	t.Helper()
	program := pgtest.RequireProgram(t, "moto_server")
	moto := newProcess(t, "Running on")
	moto.workspace.Env = append(moto.workspace.Env, "AWS_EC2_METADATA_DISABLED=true", "PYTHONUNBUFFERED=1")
	motoAddress := moto.startOnFreePort(t, func(port int) []string {
		return []string{program, "--host", "127.0.0.1", "--port", strconv.Itoa(port)}
	})
	handler := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: motoAddress})
	handler.Transport, handler.ErrorLog = &http.Transport{}, log.New(io.Discard, "", 0)
	s := &SQS{handler: serializeRequests(handler), consumed: map[string][]Message{}}
	testutil.RequireNoError(t, daemontest.StartOnFreePort(func(port int) error {
		s.address = formatLoopbackAddress(port)
		return s.startProxy()
	}))
	t.Cleanup(s.KillServer)
	s.URL = "http://" + s.address
	s.Client = sqs.New(sqs.Options{BaseEndpoint: &s.URL, Region: Region,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return awsCredentials, nil })})
	return s
}

var longPollPattern = regexp.MustCompile(`"WaitTimeSeconds":[1-9]\d*`)

// serializeRequests gives moto the group locking of a FIFO queue. moto reads the locked groups once for each request, so a
// long poll or a concurrent request returns messages of a group that another consumer has received meanwhile.
func serializeRequests(moto http.Handler) http.Handler {
	var mu sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if longPollPattern.Match(body) {
			time.Sleep(50 * time.Millisecond) // keeps an idle consumer from polling continuously
			body = longPollPattern.ReplaceAll(body, []byte(`"WaitTimeSeconds":0`))
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		mu.Lock()
		defer mu.Unlock()
		moto.ServeHTTP(w, r.WithContext(context.WithoutCancel(r.Context())))
	})
}

func (s *SQS) startProxy() error {
	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		return err
	}
	s.proxy = &http.Server{Handler: s.handler}
	go s.proxy.Serve(listener) //nolint:errcheck // it returns when the server is closed
	return nil
}

// StartServer implements Server.
func (s *SQS) StartServer(t testing.TB) {
	t.Helper()
	testutil.RequireNoError(t, s.startProxy())
}

// StopServer is KillServer.
func (s *SQS) StopServer() { s.KillServer() }

// KillServer closes the listener and every connection.
func (s *SQS) KillServer() { s.proxy.Close() }

// CreateChannel creates a FIFO queue, and returns its URL.
func (s *SQS) CreateChannel(t testing.TB) string {
	t.Helper()
	return s.createQueue(t, generateChannelName()+".fifo", map[string]string{"FifoQueue": "true"})
}

// CreateStandardQueue returns the URL of a new queue that is not FIFO.
func (s *SQS) CreateStandardQueue(t testing.TB) string {
	t.Helper()
	return s.createQueue(t, generateChannelName(), nil)
}

func (s *SQS) createQueue(t testing.TB, name string, attributes map[string]string) string {
	t.Helper()
	testutil.RequireValue(s.Client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes}))(t)
	return s.URL + "/123456789012/" + name // moto's account
}

// ReadMessages implements Server.
func (s *SQS) ReadMessages(t testing.TB, queueURL string) []Message {
	t.Helper()
	for {
		output := testutil.RequireValue(s.Client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: &queueURL, MaxNumberOfMessages: 10, MessageAttributeNames: []string{"All"},
			MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
		}))(t)
		if len(output.Messages) == 0 {
			return s.consumed[queueURL]
		}
		deletion := &sqs.DeleteMessageBatchInput{QueueUrl: &queueURL}
		for _, received := range output.Messages {
			message := Message{Key: received.Attributes["MessageGroupId"], Headers: map[string]string{}, Body: []byte(*received.Body)}
			for name, value := range received.MessageAttributes {
				message.Headers[strings.ToLower(name)] = *value.StringValue
			}
			s.consumed[queueURL] = append(s.consumed[queueURL], message)
			deletion.Entries = append(deletion.Entries, types.DeleteMessageBatchRequestEntry{Id: received.MessageId, ReceiptHandle: received.ReceiptHandle})
		}
		testutil.RequireValue(s.Client.DeleteMessageBatch(t.Context(), deletion))(t)
	}
}
