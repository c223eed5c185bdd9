package sink

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/platform/broker/clientpool"
	"github.com/tidings/tidings/internal/platform/egress"
)

// A BrokerPool holds the clients of every BrokerProtocol.
type BrokerPool = clientpool.Pool[Producer]

// NewBrokerPool returns an empty pool. The caller must close it after the last attempt.
func NewBrokerPool() *BrokerPool {
	return clientpool.New[Producer](clientpool.Limits{
		MaxClients: 512, MaxClientsPerTenant: 32, MaxSocketsPerClient: 64, MaxReadBytes: 2 << 20, IdleTimeout: time.Minute,
	})
}

// A Producer is a client that concurrent attempts share.
type Producer interface {
	clientpool.Client
	// PublishRecord returns once the broker has confirmed the write, with a description of where it is stored.
	// fields is the config of the destination. A refusal is a *BrokerError.
	PublishRecord(ctx context.Context, fields map[string]string, record *Record) (receipt string, err error)
}

// A BrokerConnection is the input for opening a Producer.
type BrokerConnection struct {
	broker.Address
	// Dialer must open every connection, because it applies the address guard.
	Dialer               broker.Dialer
	Fields               map[string]string
	HasClientCertificate bool
}

// A BrokerProtocol is what differs between the kinds that keep a connection to a broker.
type BrokerProtocol struct {
	Descriptor Descriptor
	Schemes    broker.Schemes
	// CheckFields applies the rules that the Descriptor cannot express.
	CheckFields func(fields map[string]string) error
	// OpenProducer returns a *BrokerError if the broker refuses the client.
	OpenProducer func(ctx context.Context, connection BrokerConnection) (Producer, error)
}

// NewBrokerDriver returns the driver of protocol.
func NewBrokerDriver(protocol BrokerProtocol, client *egress.Client, pool *BrokerPool) Driver {
	return &brokerDriver{protocol: protocol, client: client, pool: pool}
}

type brokerDriver struct {
	protocol BrokerProtocol
	client   *egress.Client
	pool     *BrokerPool
}

func (d *brokerDriver) GetDescriptor() Descriptor { return d.protocol.Descriptor }

func (d *brokerDriver) ValidateConfig(config Config) (Config, error) {
	opened, err := d.newSink(config)
	if err != nil {
		return Config{}, err
	}
	return opened.config, nil
}

func (d *brokerDriver) OpenSink(config Config) (Sink, error) { return d.newSink(config) }

func (d *brokerDriver) newSink(config Config) (*brokerSink, error) {
	descriptor := d.protocol.Descriptor
	address, err := d.checkAddress(config.URL)
	if err != nil {
		return nil, err
	}
	config.URL = d.protocol.Schemes.FormatAddress(address)
	if err := checkTLSOnlyAuth(descriptor.Kind, config.Auth); err != nil {
		return nil, err
	}
	dialer, err := d.client.NewStreamDialer(address.UsesTLS, config.Auth)
	if err != nil {
		return nil, err
	}
	if config.Fields, err = descriptor.NormalizeFields(config.Fields); err != nil {
		return nil, err
	}
	if err := d.protocol.CheckFields(config.Fields); err != nil {
		return nil, err
	}
	openProducer := func(ctx context.Context, pooledDialer broker.Dialer) (Producer, error) {
		return d.protocol.OpenProducer(ctx, BrokerConnection{Address: address, Dialer: pooledDialer, Fields: config.Fields,
			HasClientCertificate: config.Auth != nil && config.Auth.Certificate != ""})
	}
	return &brokerSink{
		descriptor: descriptor, config: config,
		pool:         d.pool,
		configDigest: computeClientDigest(descriptor, config),
		opener:       clientpool.Opener[Producer]{Dialer: dialer, OpenClient: openProducer},
	}, nil
}

func (d *brokerDriver) checkAddress(rawURL string) (broker.Address, error) {
	if limit := d.client.GetURLLimit(); len(rawURL) > limit {
		return broker.Address{}, &egress.FieldError{Field: "url", Message: fmt.Sprintf("this URL is too long: the limit is %d bytes", limit)}
	}
	address, err := d.protocol.Schemes.ParseAddress(rawURL)
	if err != nil {
		return broker.Address{}, &egress.FieldError{Field: "url", Message: err.Error()}
	}
	for i, hostAndPort := range address.Hosts {
		host, port, _ := net.SplitHostPort(hostAndPort) // validated by ParseAddress
		host, err = d.client.CheckStreamHost(host, address.UsesTLS, d.protocol.Schemes.TLS)
		if err != nil {
			return broker.Address{}, err
		}
		address.Hosts[i] = net.JoinHostPort(host, port)
	}
	return address, nil
}

func computeClientDigest(descriptor Descriptor, config Config) [sha256.Size]byte {
	encodedAuth, _ := json.Marshal(config.Auth) // it was decoded from JSON
	identity := fmt.Appendf(nil, "%q %q %s", descriptor.Kind, config.URL, encodedAuth)
	for _, field := range descriptor.Fields {
		if !field.IsPerMessage {
			identity = fmt.Appendf(identity, " %q", config.Fields[field.Name])
		}
	}
	return sha256.Sum256(identity)
}

type brokerSink struct {
	recordRenderer
	pool         *BrokerPool
	configDigest [sha256.Size]byte
	opener       clientpool.Opener[Producer]
}

func (s *brokerSink) SendMessage(ctx context.Context, message *Message) Result {
	ctx, cancel := context.WithTimeout(ctx, message.Timeout)
	defer cancel()
	record := s.renderRecord(message)
	key := clientpool.Key{Tenant: message.Job.Destination.Tenant, ConfigDigest: s.configDigest}
	lease, err := s.pool.AcquireClient(ctx, key, s.opener, record.GetSize())
	if err != nil {
		return s.newAcquireResult(ctx, err)
	}
	receipt, err := s.publishUntilDone(ctx, lease.Client, record)
	result := s.newRecordResult(ctx, receipt, err)
	if result.Outcome == domain.OutcomeSucceeded || result.Failure == tidings.FailureBroker {
		lease.ReleaseClient()
		return result
	}
	if result.Failure == tidings.FailureConnection && lease.IsReused && lease.Client.IsClosed() && !message.RequiresNewConnection {
		result.Outcome = domain.OutcomeStaleConnection
	}
	// The client may still hold the record, and must not send it long after the attempt has ended.
	lease.DiscardClient()
	return result
}

func (s *brokerSink) newAcquireResult(ctx context.Context, err error) Result {
	if errors.Is(err, clientpool.ErrClosed) {
		return Result{Outcome: domain.OutcomeInterrupted, Failure: tidings.FailureInterrupted, Error: err.Error()}
	}
	result := s.newRecordResult(ctx, "", err)
	if errors.Is(err, clientpool.ErrLimitReached) && result.Outcome == domain.OutcomeTimedOut {
		result.Error = err.Error()
	}
	return result
}

// publishUntilDone returns when ctx is done even if producer is blocked in a write, which the libraries cannot cancel.
// The goroutine then ends when the pool closes the discarded client.
func (s *brokerSink) publishUntilDone(ctx context.Context, producer Producer, record *Record) (receipt string, err error) {
	type confirmation struct {
		receipt string
		err     error
	}
	confirmed := make(chan confirmation, 1)
	go func() {
		receipt, err := producer.PublishRecord(ctx, s.config.Fields, record)
		confirmed <- confirmation{receipt, err}
	}()
	select {
	case c := <-confirmed:
		return c.receipt, c.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
