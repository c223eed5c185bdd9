// Package sqs is the driver that sends messages to an Amazon SQS queue, with the service's JSON protocol.
package sqs

import (
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

const maxGroupIDBytes = 128

var (
	queuePathPattern = regexp.MustCompile(`/[^/]+/[\w-]+(\.fifo)?$`)

	descriptor = sink.Descriptor{
		Kind: tidings.SQS, Label: "Amazon SQS", IsSigned: true, IsBroker: true,
		URLHelp: "The queue's URL, such as https://sqs.eu-west-1.amazonaws.com/123456789012/orders.",
	}
)

// NewDriver returns the driver of the sqs kind.
func NewDriver(client *egress.Client) sink.Driver {
	return sink.NewAWSDriver(sink.AWSProtocol{Descriptor: descriptor, ServiceName: "sqs", OpenWriter: openWriter}, client)
}

type writer struct {
	queueURL string
	isFIFO   bool
}

func openWriter(address *url.URL, _ map[string]string) (sink.AWSWriter, error) {
	if !queuePathPattern.MatchString(address.Path) {
		return nil, &egress.FieldError{Field: "url", Message: "this is not a queue's URL: its path must be /ACCOUNT/QUEUE"}
	}
	return &writer{queueURL: address.String(), isFIFO: strings.HasSuffix(address.Path, ".fifo")}, nil
}

type sendMessageInput struct {
	QueueURL        string               `json:"QueueUrl"`
	Body            string               `json:"MessageBody"`
	Attributes      map[string]attribute `json:"MessageAttributes"`
	GroupID         string               `json:"MessageGroupId,omitzero"`
	DeduplicationID string               `json:"MessageDeduplicationId,omitzero"`
}

func (w *writer) BuildRequest(record *sink.Record) (egress.Request, error) {
	attributes, err := buildAttributes(record)
	if err != nil {
		return egress.Request{}, err
	}
	input := sendMessageInput{QueueURL: w.queueURL, Body: string(record.Body), Attributes: attributes}
	if w.isFIFO {
		input.GroupID, input.DeduplicationID = formatGroupID(cmp.Or(record.Key, record.ID)), record.ID
	}
	body, err := json.Marshal(input)
	header := http.Header{"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {"AmazonSQS.SendMessage"}}
	return egress.Request{Method: http.MethodPost, Path: "/", Header: header, Body: body}, err
}

// formatGroupID returns key, or its digest if SQS does not allow it as a MessageGroupId.
func formatGroupID(key string) string {
	if len(key) <= maxGroupIDBytes && !strings.ContainsFunc(key, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return key
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
}

func (*writer) ParseResponse(record *sink.Record, response egress.Response) (receipt string, err error) {
	var output struct {
		MessageID    string `json:"MessageId"`
		BodyDigest   string `json:"MD5OfMessageBody"`
		ErrorType    string `json:"__type"`
		ErrorMessage string `json:"message,case:ignore"`
	}
	_ = json.Unmarshal(response.Body, &output) // any other body confirms nothing
	digest := md5.Sum(record.Body)
	if response.Status == http.StatusOK && output.BodyDigest == hex.EncodeToString(digest[:]) {
		return "message " + output.MessageID, nil
	}
	code := output.ErrorType[strings.LastIndex(output.ErrorType, "#")+1:]
	// An oversized message has no error code of its own.
	isPermanent := code == "InvalidMessageContents" || strings.Contains(output.ErrorMessage, "must be shorter than")
	return "", sink.NewAWSError(response.Status, code, output.ErrorMessage, isPermanent)
}
