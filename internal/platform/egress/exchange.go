package egress

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"
)

// maxResends limits how often a request that the receiver has not processed is resent on another connection.
const maxResends = 2

var errTooManyResends = errors.New("request exceeded maxResends")

// An endpoint is a validated URL, with its transports and response limits.
type endpoint struct {
	url                  *url.URL
	transports           *transportSet
	host                 *hostState
	readLimit, keepLimit int
}

func (c *Client) newEndpoint(u *url.URL, transports *transportSet) endpoint {
	return endpoint{url: u, transports: transports, host: c.getHostState(u), readLimit: c.config.ReadLimit, keepLimit: c.config.KeepLimit}
}

// An exchange is the state of one request and its response.
type exchange struct {
	deadline     time.Time
	body         []byte
	resendCount  int
	isConnReused bool
	connIdleTime time.Duration // before this exchange; 0 for HTTP/2 with other streams open
	trace        httptrace.ClientTrace
	socket       *socket
	idleTimeout  time.Duration // applies to socket after the exchange
}

type exchangeKey struct{}

// sendRequest sends request. ctx must have a deadline.
func (e *endpoint) sendRequest(ctx context.Context, request Request) Response {
	// net/http resends a POST only if nothing was written or HTTP/2 refused the stream,
	// unless the header has one of these keys in canonical form.
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := request.Header[name]; ok {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	x := &exchange{body: request.Body, idleTimeout: maxIdleTimeout}
	x.deadline, _ = ctx.Deadline()
	x.trace.GotConn = x.acquireSocket
	defer x.releaseSocket()

	tracedCtx := httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, x), &x.trace)
	httpResponse, err := e.performRoundTrip(tracedCtx, x, request) //nolint:bodyclose // readResponse closes it
	if err != nil && x.socket != nil && x.socket.isHTTP2 && isHTTP1RequiredError(err) {
		e.host.requiresHTTP1.Store(true)
		x.resendCount, x.isConnReused = 0, false
		httpResponse, err = e.performRoundTrip(tracedCtx, x, request) //nolint:bodyclose // as above
	}
	var response Response
	var isClosed bool
	if err != nil {
		failure := classifyRequestError(ctx, err)
		response, isClosed = failure.toResponse(), failure == errConnectionClosed
	} else {
		// Some servers write a 408 to an idle connection as they close it.
		response, isClosed = e.readResponse(x, httpResponse), httpResponse.StatusCode == http.StatusRequestTimeout && httpResponse.Close
	}
	if isClosed && x.isConnReused {
		response.IsStaleConnection = true
		e.host.learnIdleTimeout(x.connIdleTime, time.Now())
	}
	return response
}

func (e *endpoint) performRoundTrip(ctx context.Context, x *exchange, request Request) (*http.Response, error) {
	httpRequest := http.Request{Method: cmp.Or(request.Method, http.MethodPost), URL: e.url, Header: request.Header}
	if request.Path != "" {
		httpRequest.URL = &url.URL{Scheme: e.url.Scheme, Host: e.url.Host, Opaque: request.Path}
	}
	if len(x.body) > 0 {
		httpRequest.Body, httpRequest.GetBody, httpRequest.ContentLength = x.newBody(), x.getBodyForResend, int64(len(x.body))
	}
	return e.transports.selectTransport(e.host, request.RequiresNewConnection).RoundTrip(httpRequest.WithContext(ctx))
}

func (e *endpoint) readResponse(x *exchange, httpResponse *http.Response) Response {
	defer httpResponse.Body.Close()
	isHTTP1 := httpResponse.ProtoMajor == 1
	if isHTTP1 {
		x.idleTimeout = e.host.getIdleTimeout(httpResponse.Header, time.Now)
	}

	response := Response{Status: httpResponse.StatusCode, Header: httpResponse.Header}
	// The body of a 101 response is the raw connection, to which no deadline applies.
	if httpResponse.Body == http.NoBody || httpResponse.StatusCode == http.StatusSwitchingProtocols {
		return response
	}
	var hasReachedEOF bool
	response.Body, response.IsTruncated, hasReachedEOF = e.readBody(httpResponse.Body)
	// For HTTP/1, Body.Close would drain up to 256 KiB more, exceeding readLimit. The socket is exclusive
	// to this exchange until the body returns io.EOF; after that, another request may be using it.
	if isHTTP1 && !hasReachedEOF {
		x.socket.Close()
	}
	return response
}

// readBody reads at most readLimit bytes, and returns the first keepLimit of them.
// It ignores read errors, because the status alone determines the outcome.
func (e *endpoint) readBody(body io.Reader) (prefix []byte, isTruncated, hasReachedEOF bool) {
	detector := &eofDetector{reader: body}
	limited := &io.LimitedReader{R: detector, N: int64(e.keepLimit)}
	prefix, _ = io.ReadAll(limited)
	var discardedCount int64
	if limited.N == 0 {
		// A connection can be reused only after its body has been read to EOF.
		limited.N = int64(e.readLimit - e.keepLimit)
		discardedCount, _ = io.Copy(io.Discard, limited)
	}
	return prefix, discardedCount > 0 || !detector.hasReachedEOF, detector.hasReachedEOF
}

// An eofDetector distinguishes the EOF of reader from that of an enclosing io.LimitedReader.
type eofDetector struct {
	reader        io.Reader
	hasReachedEOF bool
}

func (d *eofDetector) Read(buffer []byte) (int, error) {
	n, err := d.reader.Read(buffer)
	if errors.Is(err, io.EOF) {
		d.hasReachedEOF = true
	}
	return n, err
}

// newBody uses types that net/http recognizes as in-memory, so that it sends headers and body in one write.
func (x *exchange) newBody() io.ReadCloser { return io.NopCloser(bytes.NewReader(x.body)) }

func (x *exchange) getBodyForResend() (io.ReadCloser, error) {
	x.resendCount++
	if x.resendCount > maxResends {
		return nil, errTooManyResends
	}
	return x.newBody(), nil
}

func (x *exchange) acquireSocket(info httptrace.GotConnInfo) {
	x.releaseSocket()
	x.socket, x.isConnReused, x.connIdleTime = unwrapSocket(info.Conn), info.Reused, info.IdleTime
	if !x.socket.acquireReference() {
		x.resendCount-- // nothing can be written to a closed socket, so the resend does not count
	}
}

func (x *exchange) releaseSocket() {
	if x.socket != nil {
		x.socket.releaseReference(x.idleTimeout)
	}
}
