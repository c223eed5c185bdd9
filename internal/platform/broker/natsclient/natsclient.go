// Package natsclient connects to NATS servers.
package natsclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/tidings/tidings/internal/platform/broker"
)

const (
	connectTimeout = 10 * time.Second // for each host
	maxInfoBytes   = 32 << 10
)

// Schemes describes NATS URLs.
var Schemes = broker.Schemes{Plaintext: "nats", TLS: "tls", PlaintextPort: 4222, TLSPort: 4222}

// ErrTLSRequired is returned before any credential is sent.
var ErrTLSRequired = errors.New("the NATS server requires TLS: use a tls:// URL")

// Config is the address and credentials of a cluster.
type Config struct {
	Hosts  []string // as host:port, tried in order
	Dialer broker.Dialer

	Username, Password, Token string
	// Credentials is the content of a .creds file, or an NKey seed alone.
	Credentials string
	// MaxMessageBytes, if not 0, closes the connection if the server announces a larger message.
	MaxMessageBytes int
}

// OpenConnection connects to the first host that accepts. The connection is never re-established, and no address
// that a server advertises is dialled: the caller opens a new connection once it is closed.
func OpenConnection(ctx context.Context, config Config, options ...nats.Option) (*nats.Conn, error) {
	credentialsOption, err := ParseCredentials(config.Credentials)
	if err != nil {
		return nil, err
	}
	options = append([]nats.Option{
		nats.Name(broker.ClientName), nats.Timeout(connectTimeout), nats.NoReconnect(), nats.SkipHostLookup(), nats.IgnoreDiscoveredServers(),
		nats.UserInfo(config.Username, config.Password), nats.Token(config.Token), credentialsOption,
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default writes to stderr
	}, options...)
	var firstErr error
	for _, host := range config.Hosts {
		connection, err := connectToHost(ctx, config, host, options)
		if err == nil {
			return connection, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// ParseCredentials returns the option for Config.Credentials, which is nil for "". Its error does not quote text.
func ParseCredentials(text string) (nats.Option, error) {
	if text == "" {
		return nil, nil
	}
	keyPair, err := nkeys.ParseDecoratedUserNKey([]byte(text))
	if err != nil {
		return nil, errors.New("no NKey user seed could be parsed: provide the content of a .creds file, or a seed that starts with SU")
	}
	if bytes.Contains([]byte(text), []byte("BEGIN NATS USER JWT")) {
		return nats.UserCredentialBytes([]byte(text)), nil
	}
	publicKey, err := keyPair.PublicKey()
	return nats.Nkey(publicKey, keyPair.Sign), err
}

func connectToHost(ctx context.Context, config Config, host string, options []nats.Option) (*nats.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	tcpConn, err := config.Dialer.DialTCP(ctx, host)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { tcpConn.Close() })()
	conn, err := upgradeConnection(ctx, config, tcpConn, host)
	if err != nil {
		tcpConn.Close()
		return nil, err
	}
	connection, err := nats.Connect(Schemes.Plaintext+"://"+host, append(options, nats.SetCustomDialer(conn))...)
	if err != nil {
		tcpConn.Close()
	}
	return connection, err
}

// upgradeConnection reads the INFO line that precedes the TLS handshake. The handshake is not left to the library,
// so that a sizeGuard can read the decrypted stream.
func upgradeConnection(ctx context.Context, config Config, tcpConn net.Conn, host string) (*preparedConn, error) {
	infoLine, err := bufio.NewReaderSize(tcpConn, maxInfoBytes).ReadSlice('\n') // the server sends nothing more until CONNECT
	if err != nil {
		return nil, err
	}
	var info struct {
		IsTLSRequired bool `json:"tls_required"`
	}
	if json.Unmarshal(bytes.TrimPrefix(infoLine, []byte("INFO")), &info) != nil {
		return nil, nats.ErrNoInfoReceived
	}
	conn, err := config.Dialer.StartTLS(ctx, tcpConn, host)
	if err != nil {
		return nil, err
	}
	if info.IsTLSRequired && conn == tcpConn {
		return nil, ErrTLSRequired
	}
	var reader io.Reader = conn
	if config.MaxMessageBytes > 0 {
		reader = &sizeGuard{reader: conn, maxBytes: config.MaxMessageBytes}
	}
	return &preparedConn{Conn: conn, reader: io.MultiReader(bytes.NewReader(infoLine), reader)}, nil
}

// A preparedConn replays the INFO line. It is also the nats.CustomDialer that returns itself.
type preparedConn struct {
	net.Conn
	reader io.Reader
}

func (c *preparedConn) Read(buffer []byte) (int, error)       { return c.reader.Read(buffer) }
func (c *preparedConn) Dial(string, string) (net.Conn, error) { return c, nil }
func (*preparedConn) SkipTLSHandshake() bool                  { return true }
