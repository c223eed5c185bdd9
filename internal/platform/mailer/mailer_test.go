package mailer_test

import (
	"errors"
	"fmt"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/platform/mailer"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/smtptest"
)

var (
	sender  = mail.Address{Name: "Café, Inc.", Address: "alerts@example.com"}
	message = mailer.Message{ID: "1", To: "ops@example.com", Subject: "Café\r\nBcc: other@example.com", Text: "text", HTML: "<p>html</p>",
		Image: mailer.InlineImage{Name: "logo.png", Content: []byte("image")}}
)

func TestNew_InvalidURL_ReturnsErrorWithoutSecret(t *testing.T) {
	for _, url := range []string{"127.0.0.1:25", "http://u:CANARY@127.0.0.1", "smtp://u:CANARY/x@127.0.0.1", "smtp://u:CANARY%@127.0.0.1", "smtp://",
		"smtp://u:CANARY@127.0.0.1?tls=none", "smtps://127.0.0.1?tls=none", "smtp://127.0.0.1?password=CANARY", "smtp://127.0.0.1:70000"} {
		if _, err := mailer.New(url, sender, nil); err == nil || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("url=%s: err=%v, expected an error without the password", url, err)
		}
	}
}

func TestSendMessage_TLSAndAuthentication_RequiresTrustedCertificateAndPassword(t *testing.T) {
	ca, directory := egresstest.NewCA(t), t.TempDir()
	certificate := ca.IssueCertificate("smtp")
	var flags []string
	for name, content := range map[string]string{"smtp-tls-cert": certificate.PEM, "smtp-tls-key": certificate.KeyPEM, "smtp-auth-file": "user:p/ss@CANARY"} {
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
		flags = append(flags, "--"+name+"="+filepath.Join(directory, name))
	}
	for scheme, flag := range map[string]string{"smtp": "--smtp-require-starttls", "smtps": "--smtp-require-tls"} {
		server := smtptest.StartServer(t, append(flags, flag)...)
		sendMessage := func(credentials string, trusted *egresstest.CA) error {
			return testutil.RequireValue(mailer.New(scheme+"://"+credentials+server.Address, sender, trusted.NewCertPool()))(t).SendMessage(t.Context(), message)
		}
		const credentials = "user:p%2Fss%40CANARY@"
		for _, err := range []error{sendMessage(credentials, egresstest.NewCA(t)), sendMessage("user:CANARY@", ca), sendMessage("", ca)} {
			if err == nil || errors.Is(err, mailer.ErrRejected) || strings.Contains(err.Error(), "CANARY") {
				t.Errorf("scheme=%s: err=%v, expected a retryable error without the password", scheme, err)
			}
		}
		testutil.RequireNoError(t, sendMessage(credentials, ca))
		received := server.ListMessages(message.To)
		testutil.AssertEqual(t, "message count", len(received), 1)
		testutil.AssertEqual(t, "sender", received[0].From, sender)
		testutil.AssertEqual(t, "subject", received[0].Subject, message.Subject)
		testutil.AssertEqual(t, "Message-ID and images", fmt.Sprint(received[0].MessageID, received[0].Inline), "1@example.com[{logo.png image/png}]")
	}
}

func TestSendMessage_ServerWithoutTLS_RequiresExplicitOption(t *testing.T) {
	server := smtptest.StartServer(t)
	err := testutil.RequireValue(mailer.New("smtp://"+server.Address, sender, nil))(t).SendMessage(t.Context(), message)
	if !strings.Contains(fmt.Sprint(err), "STARTTLS") || len(server.ListMessages(message.To)) > 0 {
		t.Errorf("err=%v, expected an error about STARTTLS and no message", err)
	}
}
