// Package nats is the driver that publishes to a subject of a NATS JetStream stream.
package nats

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/broker/natsclient"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

const (
	maxSubjectBytes  = 255
	maxResponseBytes = 64 << 10

	errorCodeMessageTooLarge jetstream.ErrorCode = 10054
)

var (
	subjectPattern = regexp.MustCompile(`^[^\s.*>]+(\.[^\s.*>]+)*$`)

	descriptor = sink.Descriptor{
		Kind: tidings.NATS, Label: "NATS JetStream", IsSigned: true, IsBroker: true,
		URLHelp: "tls://host:4222, with commas between several servers.",
		Fields: []sink.Field{
			// The subject is not IsPerMessage, because a permission error closes the client.
			{Name: "subject", Label: "Subject", Help: "A stream must store it.", IsRequired: true},
			sink.UsernameField,
			sink.PasswordField,
			{Name: "token", Label: "Token", Help: "Instead of a user name and password.", IsSecret: true},
			{Name: "credentials", Label: "Credentials", Help: "The content of a .creds file, or an NKey seed.", IsSecret: true, IsMultiline: true},
		},
	}
)

// NewDriver returns the driver of the nats kind.
func NewDriver(client *egress.Client, pool *sink.BrokerPool) sink.Driver {
	protocol := sink.BrokerProtocol{Descriptor: descriptor, Schemes: natsclient.Schemes, CheckFields: checkFields, OpenProducer: openProducer}
	return sink.NewBrokerDriver(protocol, client, pool)
}

func checkFields(fields map[string]string) error {
	switch subject := fields["subject"]; {
	case len(subject) > maxSubjectBytes || !subjectPattern.MatchString(subject):
		return sink.NewFieldError("subject", "must be at most %d bytes of tokens with dots between them, with no space or wildcard", maxSubjectBytes)
	case strings.HasPrefix(subject, "$"), strings.HasPrefix(subject, "_INBOX."): // such as $JS.API.STREAM.DELETE
		return sink.NewFieldError("subject", "must not start with $ or _INBOX, which NATS reserves")
	case fields["token"] != "" && fields["username"] != "":
		return sink.NewFieldError("token", "cannot be combined with username: remove one")
	}
	if _, err := natsclient.ParseCredentials(fields["credentials"]); err != nil {
		return sink.NewFieldError("credentials", "%s", err)
	}
	return sink.RequireFieldPair(fields, "username", "password")
}

type producer struct {
	connection *nats.Conn
	jetStream  jetstream.JetStream
	// permissionError is why the connection was closed. The server reports it without naming the request.
	permissionError atomic.Pointer[sink.BrokerError]
}

func openProducer(ctx context.Context, connection sink.BrokerConnection) (_ sink.Producer, err error) {
	p, fields := &producer{}, connection.Fields
	p.connection, err = natsclient.OpenConnection(ctx, natsclient.Config{
		Hosts: connection.Hosts, Dialer: connection.Dialer, MaxMessageBytes: maxResponseBytes,
		Username: fields["username"], Password: fields["password"], Token: fields["token"], Credentials: fields["credentials"],
	}, nats.ErrorHandler(p.handleAsyncError))
	if err != nil {
		return nil, convertError(err)
	}
	if p.jetStream, err = jetstream.New(p.connection); err != nil {
		p.connection.Close()
		return nil, err
	}
	return p, nil
}

func (p *producer) handleAsyncError(connection *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) {
		p.permissionError.Store(&sink.BrokerError{Message: err.Error()})
		connection.Close()
	}
}

func (p *producer) IsClosed() bool { return p.connection.IsClosed() }

func (p *producer) Close() { p.connection.Close() }

func (p *producer) PublishRecord(ctx context.Context, fields map[string]string, record *sink.Record) (receipt string, err error) {
	message := &nats.Msg{Subject: fields["subject"], Header: nats.Header(record.Header), Data: record.Body}
	if record.Key != "" {
		message.Header.Set(sink.OrderingKeyHeader, record.Key)
	}
	ack, err := p.jetStream.PublishMsg(ctx, message, jetstream.WithMsgID(record.ID), jetstream.WithRetryAttempts(0))
	if err == nil {
		return fmt.Sprintf("stream %s, sequence %d", ack.Stream, ack.Sequence), nil
	}
	if permissionError := p.permissionError.Load(); permissionError != nil {
		return "", permissionError
	}
	return "", convertError(err)
}

func convertError(err error) error {
	if apiError, ok := errors.AsType[*jetstream.APIError](err); ok {
		return &sink.BrokerError{Message: "the stream refused the message: " + apiError.Description, IsPermanent: apiError.ErrorCode == errorCodeMessageTooLarge}
	}
	switch {
	case errors.Is(err, jetstream.ErrNoStreamResponse), errors.Is(err, jetstream.ErrInvalidJSAck):
		return &sink.BrokerError{Message: "no JetStream stream stores the subject, or the stream is unavailable"}
	case errors.Is(err, nats.ErrMaxPayload):
		return &sink.BrokerError{Message: "the message exceeds the server's max_payload", IsPermanent: true}
	}
	for _, refusal := range []error{
		natsclient.ErrTLSRequired, nats.ErrNoInfoReceived, nats.ErrNkeysNotSupported, nats.ErrHeadersNotSupported,
		nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked, nats.ErrAccountAuthExpired, nats.ErrMaxConnectionsExceeded,
	} {
		if errors.Is(err, refusal) {
			return &sink.BrokerError{Message: "the connection failed: " + strings.TrimPrefix(refusal.Error(), "nats: ")}
		}
	}
	return err
}
