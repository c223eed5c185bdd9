package egress

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

func TestSendRequest_UnparsableResponse_ErrorNamesCause(t *testing.T) {
	const statusLine = "HTTP/1.1 200 OK\r\n"
	for _, test := range []struct{ rawResponse, expectedSubstring string }{
		{statusLine + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked", "more than one Transfer-Encoding"},
		{statusLine + "Transfer-Encoding: CANARY", "not chunked"},
		{statusLine + "Content-Length: 1\r\nContent-Length: 2", "different values"},
		{statusLine + "Content-Length: CANARY", "not a number"},
		{statusLine + "Content-Length: ", "is empty"},
		{statusLine + "Transfer-Encoding: chunked\r\nTrailer: Content-Length", "Trailer header"},
		{statusLine + "CANARY", "no colon"},
		{statusLine + "X: " + strings.Repeat("x", 2*maxResponseHeaderBytes), "64 KiB"},
		{"CANARY", "status line"},
	} {
		actual := sendEmptyObject(t, newLoopbackTarget(t, startRawServer(t, test.rawResponse+"\r\n\r\n").URL, nil))
		assertFailure(t, actual, tidings.FailureConnection)
		if !strings.Contains(actual.Error, test.expectedSubstring) {
			t.Errorf("Error=%q, expected it to contain %q", actual.Error, test.expectedSubstring)
		}
	}
}

// startFrameServer returns the target of a server that calls rejectStream for each HTTP/2 request, and echoes the body of each HTTP/1 request.
func startFrameServer(t *testing.T, rejectStream func(framer *http2.Framer, streamID uint32) error) *Target {
	serveHTTP2 := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, err := io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		if err == nil {
			err = framer.WriteSettings()
		}
		for err == nil {
			var frame http2.Frame
			if frame, err = framer.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
				err = rejectStream(framer, frame.Header().StreamID)
			}
		}
	}
	ca := egresstest.NewCA(t)
	server := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example"), Configure: func(server *http.Server, config *tls.Config) {
		config.NextProtos = []string{"h2", "http/1.1"}
		server.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": serveHTTP2}
	}}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", r.Proto, body)
	}))
	return newLoopbackTarget(t, server.URL, &tidings.Auth{CA: ca.PEM})
}

func TestSendRequest_HTTP11Required_UsesHTTP1FromThenOn(t *testing.T) {
	for _, usesGoAway := range []bool{false, true} {
		var streamCount atomic.Int64
		target := startFrameServer(t, func(framer *http2.Framer, streamID uint32) error {
			streamCount.Add(1)
			if usesGoAway {
				return framer.WriteGoAway(0, http2.ErrCodeHTTP11Required, nil)
			}
			return framer.WriteRSTStream(streamID, http2.ErrCodeHTTP11Required)
		})
		for range 2 {
			testutil.AssertEqual(t, "received request", string(sendEmptyObject(t, target).Body), "HTTP/1.1 {}")
		}
		testutil.AssertEqual(t, "HTTP/2 stream count", streamCount.Load(), 1)
	}
}

func TestSendRequest_StreamReset_ErrorNamesCode(t *testing.T) {
	target := startFrameServer(t, func(framer *http2.Framer, streamID uint32) error {
		return framer.WriteRSTStream(streamID, http2.ErrCodeEnhanceYourCalm)
	})
	for range 2 {
		if actual := sendEmptyObject(t, target); !strings.Contains(actual.Error, "ENHANCE_YOUR_CALM") || actual.IsStaleConnection {
			t.Errorf("response=%+v, expected the error code and IsStaleConnection=false", actual)
		}
	}
}

// renegotiatingServerScript requests the client certificate after it has read a request. A crypto/tls server cannot renegotiate.
const renegotiatingServerScript = `
require("node:tls").CLIENT_RENEG_LIMIT = 100;
const {CERTIFICATE: cert, KEY: key, CA: ca} = process.env;
const server = require("node:https").createServer({cert, key, ca, maxVersion: "TLSv1.2"}, (request, response) => {
	request.resume().on("end", () => request.socket.renegotiate({requestCert: true, rejectUnauthorized: false},
		() => response.end(request.socket.getPeerCertificate().subject?.CN)));
}).listen(0, "127.0.0.1", () => console.log("https://127.0.0.1:" + server.address().port));`

func TestSendRequest_TLS12Renegotiation_SendsClientCertificate(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("this test requires Node.js")
	}
	ca := egresstest.NewCA(t)
	serverCertificate, clientCertificate := ca.IssueCertificate("hook.example"), ca.IssueCertificate("client")
	command := exec.CommandContext(t.Context(), "node", "-e", renegotiatingServerScript)
	command.Env = append(os.Environ(), "CERTIFICATE="+serverCertificate.PEM, "KEY="+serverCertificate.KeyPEM, "CA="+ca.PEM)
	stdout := testutil.RequireValue(command.StdoutPipe())(t)
	testutil.RequireNoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the context has killed the process
	serverURL := testutil.RequireValue(bufio.NewReader(stdout).ReadString('\n'))(t)

	target := newLoopbackTarget(t, serverURL, &tidings.Auth{Certificate: clientCertificate.PEM, PrivateKey: clientCertificate.KeyPEM, CA: ca.PEM})
	for i := range 2 {
		actual := sendEmptyObject(t, target)
		assertStatus(t, actual, http.StatusOK)
		testutil.AssertEqual(t, fmt.Sprint("client certificate of request ", i), string(actual.Body), "client")
	}
}
