// Package mailer sends email through the operator's SMTP server.
package mailer

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	netmail "net/mail"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
)

const (
	// SendTimeout bounds SendMessage.
	SendTimeout = 30 * time.Second
	// cancelGracePeriod lets a message in flight finish during shutdown, which avoids sending it again after the restart.
	cancelGracePeriod = 2 * time.Second

	submissionPort, implicitTLSPort = 587, 465
	codeAuthenticationRequired      = 530
)

// ErrRejected means that the server permanently refused the recipient or the content, so a retry cannot succeed.
var ErrRejected = errors.New("the SMTP server rejected the message")

// A Message is one email with a text and an HTML body.
type Message struct {
	// ID is the local part of the Message-ID header. It is the same in each attempt, so that a mailbox can discard a duplicate.
	ID, To     string
	Subject    string
	Text, HTML string
	Date       time.Time
	// Image, if it has content, is attached inline.
	Image InlineImage
}

// An InlineImage is an image that the HTML body refers to as cid:Name. Its extension determines its content type.
type InlineImage struct {
	Name    string
	Content []byte
}

// A Mailer opens one connection for each message. It is safe for concurrent use.
type Mailer struct {
	client *mail.Client
	from   netmail.Address
}

// New returns a Mailer for smtp://[USER:PASSWORD@]HOST[:PORT], which requires STARTTLS unless its query is tls=none, or for smtps://.
// A nil rootCAs selects the system's. No error contains a part of rawURL.
func New(rawURL string, from netmail.Address, rootCAs *x509.CertPool) (*Mailer, error) {
	server, err := url.Parse(rawURL)
	if err != nil || (server.Scheme != "smtp" && server.Scheme != "smtps") || server.Hostname() == "" ||
		strings.Trim(server.Path, "/") != "" || server.Fragment != "" || (server.RawQuery != "" && server.RawQuery != "tls=none") {
		return nil, errors.New("expected smtp://user:password@host:587, smtps://user:password@host:465 or smtp://host:25?tls=none, " +
			"with the user and the password percent-encoded")
	}
	port := submissionPort
	options := []mail.Option{mail.WithTimeout(SendTimeout), mail.WithTLSConfig(&tls.Config{ServerName: server.Hostname(), RootCAs: rootCAs})}
	switch isPlaintext := server.RawQuery != ""; {
	case isPlaintext && (server.Scheme == "smtps" || server.User != nil):
		return nil, errors.New("tls=none cannot be combined with smtps://, or with credentials, which would be sent unencrypted")
	case isPlaintext:
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	case server.Scheme == "smtps":
		port, options = implicitTLSPort, append(options, mail.WithSSL())
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if server.Port() != "" {
		port, _ = strconv.Atoi(server.Port()) // WithPort rejects a value that is out of range
	}
	if server.User != nil {
		password, _ := server.User.Password()
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(server.User.Username()), mail.WithPassword(password))
	}
	client, err := mail.NewClient(server.Hostname(), append(options, mail.WithPort(port))...)
	return &Mailer{client: client, from: from}, err
}

// SendMessage returns nil once the server has accepted message. After a timeout or a cancellation, the server may have accepted it.
func (m *Mailer) SendMessage(ctx context.Context, message Message) error {
	composed, err := m.composeMessage(message)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	ctx, cancel := context.WithTimeout(ctx, SendTimeout)
	defer cancel()
	// The library observes ctx only while it dials. Its own deadlines end this goroutine.
	result := make(chan error, 1)
	go func() { result <- m.client.DialAndSendWithContext(ctx, composed) }()
	select {
	case err = <-result:
	case <-ctx.Done():
		select {
		case err = <-result:
		case <-time.After(cancelGracePeriod):
			return fmt.Errorf("no response from the SMTP server: %w", ctx.Err())
		}
	}
	if composed.IsDelivered() { // an error in RSET or QUIT does not undo that
		return nil
	}
	if isPermanentRejection(err) {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	return err
}

// isPermanentRejection excludes authentication and policy errors (enhanced status 5.7.x), which the operator can correct.
func isPermanentRejection(err error) bool {
	sendErr, ok := errors.AsType[*mail.SendError](err)
	return ok && (sendErr.Reason == mail.ErrSMTPRcptTo || sendErr.Reason == mail.ErrSMTPDataClose) && sendErr.ErrorCode() >= 500 &&
		sendErr.ErrorCode() != codeAuthenticationRequired && !strings.HasPrefix(sendErr.EnhancedStatusCode(), "5.7.")
}

func (m *Mailer) composeMessage(message Message) (*mail.Msg, error) {
	composed := mail.NewMsg(mail.WithNoDefaultUserAgent())
	composed.FromMailAddress(&m.from)
	if err := composed.To(message.To); err != nil {
		return nil, err
	}
	composed.Subject(message.Subject)
	composed.SetDateWithValue(message.Date)
	composed.SetMessageIDWithValue(message.ID + m.from.Address[strings.LastIndex(m.from.Address, "@"):])
	composed.SetGenHeader("Auto-Submitted", "auto-generated") // RFC 3834: suppresses automatic replies
	composed.SetBodyString(mail.TypeTextPlain, message.Text)
	composed.AddAlternativeString(mail.TypeTextHTML, message.HTML)
	if image := message.Image; len(image.Content) > 0 {
		return composed, composed.EmbedReader(image.Name, bytes.NewReader(image.Content))
	}
	return composed, nil
}
