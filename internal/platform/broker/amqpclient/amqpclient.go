// Package amqpclient connects to RabbitMQ servers with AMQP 0-9-1.
package amqpclient

import (
	"cmp"
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tidings/tidings/internal/platform/broker"
)

const (
	connectTimeout    = 10 * time.Second // for each host
	heartbeatInterval = 10 * time.Second
	maxFrameBytes     = 128 << 10 // RabbitMQ's default
	defaultAccount    = "guest"   // both username and password, as in RabbitMQ's own clients
)

// Schemes describes AMQP URLs, whose path is the virtual host.
var Schemes = broker.Schemes{Plaintext: "amqp", TLS: "amqps", PlaintextPort: 5672, TLSPort: 5671, HasPath: true}

// Config is the address and credentials of a cluster.
type Config struct {
	Hosts       []string // as host:port, tried in order
	VirtualHost string   // "" means /
	Dialer      broker.Dialer
	// Without Username, the client certificate authenticates if there is one, and otherwise the guest account.
	Username, Password   string
	HasClientCertificate bool
}

// OpenConnection connects to the first host that accepts. The connection is never re-established:
// the caller opens a new connection once it is closed.
func OpenConnection(ctx context.Context, config Config) (*amqp.Connection, error) {
	var firstErr error
	for _, host := range config.Hosts {
		connection, err := connectToHost(ctx, config, host)
		if err == nil {
			return connection, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

func connectToHost(ctx context.Context, config Config, host string) (*amqp.Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := broker.DialAddress(ctx, config.Dialer, host)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(broker.ClientName)
	connection, err := amqp.Open(conn, amqp.Config{
		SASL: []amqp.Authentication{selectAuthentication(config)}, Vhost: cmp.Or(config.VirtualHost, "/"),
		FrameSize: maxFrameBytes, Heartbeat: heartbeatInterval, Locale: "en_US", Properties: properties,
	})
	if err != nil {
		conn.Close()
		return nil, cmp.Or(ctx.Err(), err) // the library reports any failed handshake as invalid credentials
	}
	return connection, nil
}

func selectAuthentication(config Config) amqp.Authentication {
	switch {
	case config.Username != "":
		return &amqp.PlainAuth{Username: config.Username, Password: config.Password}
	case config.HasClientCertificate:
		return &amqp.ExternalAuth{}
	default:
		return &amqp.PlainAuth{Username: defaultAccount, Password: defaultAccount}
	}
}
