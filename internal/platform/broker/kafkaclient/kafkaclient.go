// Package kafkaclient creates Kafka clients.
package kafkaclient

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tidings/tidings/internal/platform/broker"
)

// The SASL mechanisms.
const (
	Plain       = "plain"
	ScramSHA256 = "scram-sha-256"
	ScramSHA512 = "scram-sha-512"
)

const dialTimeout = 10 * time.Second

// Schemes describes Kafka URLs.
var Schemes = broker.Schemes{Plaintext: "kafka", TLS: "kafka+tls", PlaintextPort: 9092, TLSPort: 9093}

// Config is the address and credentials of a cluster.
type Config struct {
	Hosts  []string // bootstrap brokers, as host:port
	Dialer broker.Dialer
	// SASL is used if Username is set. Mechanism defaults to Plain.
	Mechanism, Username, Password string
}

// NewClient returns a client that opens every connection with config.Dialer, on first use.
func NewClient(config Config, options ...kgo.Opt) (*kgo.Client, error) {
	baseOptions := []kgo.Opt{
		kgo.SeedBrokers(config.Hosts...),
		kgo.ClientID(broker.ClientName),
		kgo.DisableClientMetrics(),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, dialTimeout)
			defer cancel()
			return broker.DialAddress(ctx, config.Dialer, address)
		}),
	}
	if config.Username != "" {
		mechanism, err := newMechanism(config)
		if err != nil {
			return nil, err
		}
		baseOptions = append(baseOptions, kgo.SASL(mechanism))
	}
	return kgo.NewClient(append(baseOptions, options...)...)
}

func newMechanism(config Config) (sasl.Mechanism, error) {
	switch cmp.Or(config.Mechanism, Plain) {
	case Plain:
		return plain.Auth{User: config.Username, Pass: config.Password}.AsMechanism(), nil
	case ScramSHA256:
		return scram.Auth{User: config.Username, Pass: config.Password}.AsSha256Mechanism(), nil
	case ScramSHA512:
		return scram.Auth{User: config.Username, Pass: config.Password}.AsSha512Mechanism(), nil
	default:
		return nil, fmt.Errorf("SASL mechanism %q is not one of %s, %s, %s", config.Mechanism, Plain, ScramSHA256, ScramSHA512)
	}
}
