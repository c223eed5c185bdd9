package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/tidings/tidings"
)

// ParseProxy parses the value of --proxy. Its error omits rawURL, which may contain a password.
func ParseProxy(rawURL string) (*url.URL, error) {
	u, err := url.Parse(rawURL)
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || u.RequestURI() != "/" {
		return nil, errors.New("write the proxy as http://host:port or https://host:port, with user:password@ before the host if it requires authentication")
	}
	return u, nil
}

// dialThroughProxy opens a CONNECT tunnel. address has a validated IP address,
// never a hostname, which the proxy might resolve differently.
func (c *Client) dialThroughProxy(ctx context.Context, address string) (net.Conn, error) {
	// The operator configured the proxy, so the address guard does not apply to it.
	proxy := c.config.Proxy
	conn, err := c.config.DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), defaultPorts[proxy.Scheme])))
	if err == nil && proxy.Scheme == "https" {
		conn, err = performHandshake(ctx, conn, proxy.Hostname(), &tls.Config{RootCAs: c.config.RootCAs})
	}
	if err != nil {
		return nil, newProxyError(err)
	}

	stopCloseOnCancel := context.AfterFunc(ctx, func() { conn.Close() })
	status, err := requestTunnel(conn, address, proxy.User)
	switch {
	case !stopCloseOnCancel():
		return nil, ctx.Err()
	case err != nil:
		conn.Close()
		return nil, newProxyError(err)
	case status/100 != 2:
		conn.Close()
		return nil, &failureError{tidings.FailureProxy, fmt.Sprintf("the proxy did not connect to the receiver: it returned status %d", status)}
	default:
		return conn, nil
	}
}

func requestTunnel(conn net.Conn, address string, user *url.Userinfo) (status int, err error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", formatBasicAuth(user.Username(), password))
	}
	if err := request.Write(conn); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(bufio.NewReader(singleByteReader{io.LimitReader(conn, maxResponseHeaderBytes)}), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return 0, err
	}
	return response.StatusCode, nil
}

// A singleByteReader keeps a bufio.Reader from consuming the start of a tunnel in which the server sends first.
type singleByteReader struct{ reader io.Reader }

func (r singleByteReader) Read(buffer []byte) (int, error) {
	return r.reader.Read(buffer[:min(len(buffer), 1)])
}

func newProxyError(err error) error {
	return &failureError{tidings.FailureProxy, "the proxy could not be used: " + classifyNetworkError(err).message}
}
