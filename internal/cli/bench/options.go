package bench

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/server"
)

// The TLS values of --protocol.
const (
	protocolHTTPS = "https"
	protocolHTTP2 = "http2"
)

const (
	minDataBytes    = 128
	maxBatchSize    = 1000
	maxRequestBytes = 256 << 20
	maxPublishers   = 10_000
	maxDestinations = 1_000_000
	maxRate         = 10_000_000
	// reservedFileCount covers the connections of setup and cleanup, the standard streams and the runtime.
	reservedFileCount = maxConcurrentSetupCalls + 64
)

// Options are the flags of tidings bench.
type Options struct {
	Duration   time.Duration `default:"10s" group:"Load" help:"Duration of the publish phase."`
	Publishers int           `default:"64" group:"Load" help:"Maximum concurrent publish requests."`
	Rate       float64       `placeholder:"N" group:"Load" help:"Fixed rate in events per second, independent of response times. Default: unlimited."`
	Size       server.Size   `default:"1KiB" group:"Load" help:"Size of each event's data."`
	Batch      int           `default:"1" group:"Load" help:"Events per request."`
	Conditions bool          `group:"Load" help:"Open alert conditions instead of publishing events."`
	Idempotent bool          `group:"Load" help:"Send a random Idempotency-Key with each publish request."`

	Tenants int           `default:"100" group:"Destinations" help:"Number of tenants that the events are distributed over."`
	Fanout  int           `default:"1" group:"Destinations" help:"Number of responding destinations per tenant."`
	Hung    int           `placeholder:"N" group:"Destinations" help:"Number of additional destinations per tenant that never respond. They are excluded from the results, and can trigger account alerts."`
	Delay   time.Duration `default:"0s" group:"Destinations" help:"Response delay of the responding destinations."`
	Profile string        `placeholder:"NAME" group:"Destinations" help:"Profile of the destinations. Default: the server's default profile."`

	Listen      string        `default:"127.0.0.1:0" group:"Receiver" help:"Listen address of the receiver."`
	ReceiverURL string        `placeholder:"URL" group:"Receiver" help:"URL at which the server connects to the receiver. Default: derived from --listen."`
	Hosts       int           `default:"1" group:"Receiver" help:"Number of hosts that the destinations are distributed over. Each is a port on the --listen address, so it has its own connections and TLS sessions."`
	Protocol    string        `default:"http" enum:"http,https,http2" group:"Receiver" help:"One of ${enum}. https and http2 use a certificate from a generated CA."`
	Wait        time.Duration `default:"30s" group:"Receiver" help:"Idle timeout: if no delivery is received for this long, the remaining ones count as lost."`
}

// Validate returns an error that names the first invalid flag.
func (o *Options) Validate() error {
	switch {
	case o.Duration <= 0 || o.Wait <= 0:
		return errors.New("--duration and --wait must be greater than 0")
	case o.Delay < 0 || o.Hung < 0:
		return errors.New("--delay and --hung must not be negative")
	case !(o.Rate >= 0 && o.Rate <= maxRate):
		return fmt.Errorf("--rate must be between 0 and %d", maxRate)
	case o.Publishers < 1 || o.Publishers > maxPublishers:
		return fmt.Errorf("--publishers must be between 1 and %d", maxPublishers)
	case o.Batch < 1 || o.Batch > maxBatchSize:
		return fmt.Errorf("--batch must be between 1 and %d", maxBatchSize)
	case o.Size < minDataBytes || int(o.Size) > maxRequestBytes/o.Batch:
		return fmt.Errorf("--size must be at least %d, and --size times --batch at most 256MiB", minDataBytes)
	case o.Conditions && o.Batch > 1:
		return errors.New("--conditions cannot be combined with --batch: conditions are reported one at a time")
	case o.Conditions && o.Idempotent:
		return errors.New("--idempotent cannot be combined with --conditions: the server ignores Idempotency-Key on PUT requests")
	case o.Tenants < 1 || o.Fanout < 1:
		return errors.New("--tenants and --fanout must be at least 1")
	case max(o.Fanout, o.Hung) > maxDestinations || o.Fanout+o.Hung > maxDestinations/o.Tenants:
		return fmt.Errorf("--tenants, --fanout and --hung must result in at most %d destinations", maxDestinations)
	case o.Hosts < 1 || o.Hosts > o.Tenants*o.Fanout:
		return fmt.Errorf("--hosts must be between 1 and --tenants times --fanout (%d)", o.Tenants*o.Fanout)
	}
	return o.validateReceiver()
}

func (o *Options) validateReceiver() error {
	host, port, err := net.SplitHostPort(o.Listen)
	if err != nil {
		return errors.New("--listen must be an address such as 127.0.0.1:9000")
	}
	isWildcard := host == "" || net.ParseIP(host).IsUnspecified()
	if o.Hosts > 1 && o.ReceiverURL != "" {
		return errors.New("--hosts cannot be combined with --receiver-url, which has only one port: set --listen to an address that the server can connect to, such as 10.0.0.5:0")
	}
	if o.Hosts > 1 && (isWildcard || port != "0") {
		return errors.New("--hosts requires a --listen address that is not a wildcard and has port 0, such as 10.0.0.5:0: each host listens on its own port")
	}
	if o.ReceiverURL == "" {
		if isWildcard {
			return errors.New("--listen is a wildcard address: set --receiver-url to the URL at which the server can connect to this machine")
		}
		return nil
	}
	u, err := url.Parse(o.ReceiverURL)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || strings.ContainsAny(o.ReceiverURL, "?#"):
		return errors.New("--receiver-url must be a URL such as http://10.0.0.5:9000, with no query")
	case o.usesTLS() && u.Scheme != "https":
		return fmt.Errorf("--receiver-url must start with https:// with --protocol %s", o.Protocol)
	}
	return nil
}

// checkFileLimit returns an error if fileLimit is too low for --hosts. Otherwise the receiver would fail to accept
// connections, and the result would attribute the delay to the server.
func (o *Options) checkFileLimit(fileLimit uint64) error {
	// Each host needs a listener and a connection. Each publisher needs a connection, and causes about one concurrent delivery.
	requiredCount := uint64(2*o.Hosts + 2*o.Publishers + reservedFileCount)
	if o.Hosts > 1 && fileLimit < requiredCount {
		return fmt.Errorf("--hosts %d with --publishers %d requires %d file descriptors, but the limit is %d: raise it with ulimit -n",
			o.Hosts, o.Publishers, requiredCount, fileLimit)
	}
	return nil
}

func (o *Options) usesTLS() bool { return o.Protocol == protocolHTTPS || o.Protocol == protocolHTTP2 }

// getTenantIndex returns the index of an event's tenant. All events of one request have the same tenant.
func (o *Options) getTenantIndex(eventIndex int) int { return eventIndex / o.Batch % o.Tenants }
