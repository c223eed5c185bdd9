package server

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/platform/textfile"
	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/eventformat"
)

const (
	defaultConsumerName = "tidings"
	defaultBatchSize    = 250
	maxBatchSize        = 1000
)

// brokerSettings are the keys that every kind of broker source has.
type brokerSettings struct {
	source.ConsumerConfig
	tls *tls.Config // nil unless the key tls enables it
}

// readBrokerSettings is item.readKeys with the readers of the common keys added.
func readBrokerSettings(item sourceItem, kindReaders yamltree.FieldReaders, requiredKeys ...string) *brokerSettings {
	s := &brokerSettings{Name: item.name, BatchSize: defaultBatchSize}
	readers := yamltree.FieldReaders{
		"tls":       func(n *yamltree.Node) { s.tls = readTLSConfig(n) },
		"batchSize": func(n *yamltree.Node) { s.BatchSize = n.ReadInt(1, maxBatchSize) },
		"tenant":    func(n *yamltree.Node) { s.Mapping.Tenant = readSelector(n) },
		"type":      func(n *yamltree.Node) { s.Mapping.Type = readSelector(n) },
		"id": func(n *yamltree.Node) {
			if s.Mapping.ID = readSelector(n); s.Mapping.ID.Value != "" {
				n.ReportError("a fixed id would allow only one event: write {header: NAME} or {field: PATH}")
			}
		},
		"orderingKey": func(n *yamltree.Node) {
			if s.Mapping.OrderingKey = new(eventformat.Selector); n.Kind != yamltree.Null {
				s.Mapping.OrderingKey = readSelector(n)
			}
		},
	}
	maps.Copy(readers, kindReaders)
	item.readKeys(readers, requiredKeys...)
	if s.Mapping.Type != nil { // a plain payload has no tenant of its own
		checkRequiredKeys(item.node, "tenant")
	}
	return s
}

func (s *brokerSettings) newDialer(hasTLSScheme bool) broker.Dialer {
	if s.tls == nil && hasTLSScheme {
		return broker.DirectDialer{TLS: &tls.Config{}}
	}
	return broker.DirectDialer{TLS: s.tls}
}

func (s *brokerSettings) newFactory(sourceBroker source.Broker) SourceFactory {
	consumerConfig := s.ConsumerConfig
	consumerConfig.Broker = sourceBroker
	return func(config *Config, metrics *telemetry.Metrics, eventService *service.Service) (source.Source, error) {
		return source.NewConsumer(consumerConfig, eventService, metrics, config.Log), nil
	}
}

// requireTogether reports an error if the item has some of keys, but not all.
func (item sourceItem) requireTogether(keys ...string) {
	if slices.ContainsFunc(keys, func(key string) bool { return item.node.GetValue(key) != nil }) {
		checkRequiredKeys(item.node, keys...)
	}
}

func readRequiredText(target *string) func(*yamltree.Node) {
	return func(n *yamltree.Node) {
		if n.RunWithoutErrors(func() { *target = n.ReadTrimmedString() }) && *target == "" {
			n.ReportError("this value must not be empty")
		}
	}
}

// readSecret keeps surrounding whitespace.
func readSecret(target *string) func(*yamltree.Node) {
	return func(n *yamltree.Node) { *target = n.ReadString() }
}

// readSelector reads a fixed value, {value: TEXT}, {header: NAME} or {field: PATH}.
func readSelector(node *yamltree.Node) *eventformat.Selector {
	var selector eventformat.Selector
	if node.Kind != yamltree.Map {
		readRequiredText(&selector.Value)(node)
		return &selector
	}
	var path string
	node.ReadMapping(yamltree.FieldReaders{"value": readRequiredText(&selector.Value), "header": readRequiredText(&selector.Header), "field": readRequiredText(&path)})
	if len(node.ReadFields()) != 1 {
		node.ReportError("write exactly one of value, header and field")
	}
	selector.Header = strings.ToLower(selector.Header)
	if path != "" {
		selector.FieldPath = strings.Split(path, ".")
	}
	return &selector
}

// readTLSConfig reads a boolean or a mapping, and returns nil for false.
func readTLSConfig(node *yamltree.Node) *tls.Config {
	config := &tls.Config{}
	if node.Kind != yamltree.Map {
		if !node.ReadBool() {
			return nil
		}
		return config
	}
	var certificatePath, keyPath string
	node.ReadMapping(yamltree.FieldReaders{
		"serverName":      readRequiredText(&config.ServerName),
		"caFile":          func(n *yamltree.Node) { config.RootCAs = readCertificatePool(n) },
		"certificateFile": func(n *yamltree.Node) { certificatePath = n.ResolvePath(n.ReadTrimmedString()) },
		"keyFile":         func(n *yamltree.Node) { keyPath = n.ResolvePath(n.ReadTrimmedString()) },
	})
	if (certificatePath == "" && keyPath == "") || !checkRequiredKeys(node, "certificateFile", "keyFile") {
		return config
	}
	// The files are read for each connection, so that a renewed certificate needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return readKeyPair(certificatePath, keyPath)
	}
	if _, err := readKeyPair(certificatePath, keyPath); err != nil {
		node.ReportError("certificateFile and keyFile: %s", err)
	}
	return config
}

func readKeyPair(certificatePath, keyPath string) (*tls.Certificate, error) {
	certificatePEM, err := textfile.ReadFile(certificatePath)
	if err != nil {
		return nil, err
	}
	keyPEM, err := textfile.ReadFile(keyPath)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(certificatePEM, keyPEM)
	return &certificate, err
}

func readCertificatePool(node *yamltree.Node) *x509.CertPool {
	pool := x509.NewCertPool()
	content, err := textfile.ReadFile(node.ResolvePath(node.ReadTrimmedString()))
	if err != nil {
		node.ReportError("caFile: %s", err)
	} else if !pool.AppendCertsFromPEM(content) {
		node.ReportError("caFile contains no PEM certificate")
	}
	return pool
}

// A brokerURL is an address with the credentials that its URL contained.
type brokerURL struct {
	broker.Address
	username, password string
}

func readBrokerURL(node *yamltree.Node, schemes broker.Schemes) (address brokerURL) {
	text := node.ReadTrimmedString()
	scheme, remainder, _ := strings.Cut(text, "://")
	if userInfo, hosts, hasUserInfo := strings.CutLast(remainder, "@"); hasUserInfo {
		parsed, err := url.Parse("//" + userInfo + "@host")
		if err != nil || parsed.User == nil || parsed.Host != "host" {
			node.ReportError("percent-encode the credentials in the URL, or move them to username and password")
			return address
		}
		address.username, text = parsed.User.Username(), scheme+"://"+hosts
		address.password, _ = parsed.User.Password()
	}
	var err error
	if address.Address, err = schemes.ParseAddress(text); err != nil {
		node.ReportError("%s", err)
	}
	return address
}
