package server

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tidings/tidings/internal/platform/broker/amqpclient"
	"github.com/tidings/tidings/internal/platform/broker/kafkaclient"
	"github.com/tidings/tidings/internal/platform/broker/natsclient"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/kafka"
	"github.com/tidings/tidings/internal/source/nats"
	"github.com/tidings/tidings/internal/source/rabbitmq"
	"github.com/tidings/tidings/internal/source/sqs"
)

func decodeKafkaSource(item sourceItem) SourceFactory {
	config := kafka.Config{Group: defaultConsumerName, SessionTimeout: kafka.DefaultSessionTimeout}
	settings := readBrokerSettings(item, yamltree.FieldReaders{
		"brokers":        func(*yamltree.Node) {}, // read below, because tls selects the default port
		"topic":          readRequiredText(&config.Topic),
		"group":          readRequiredText(&config.Group),
		"sessionTimeout": func(n *yamltree.Node) { config.SessionTimeout = n.ReadDuration(time.Second, 30*time.Minute) },
		"username":       readRequiredText(&config.Client.Username),
		"password":       readSecret(&config.Client.Password),
		"saslMechanism": func(n *yamltree.Node) {
			config.Client.Mechanism = yamltree.ReadEnum(n, kafkaclient.Plain, kafkaclient.ScramSHA256, kafkaclient.ScramSHA512)
		},
	}, "brokers", "topic")
	item.requireTogether("username", "password")
	if node := item.node.GetValue("saslMechanism"); node != nil {
		checkRequiredKeys(item.node, "username")
	}
	if node := item.node.GetValue("brokers"); node != nil {
		scheme := kafkaclient.Schemes.Plaintext
		if settings.tls != nil {
			scheme = kafkaclient.Schemes.TLS
		}
		address, err := kafkaclient.Schemes.ParseAddress(scheme + "://" + strings.Join(node.ReadStrings(), ","))
		if config.Client.Hosts = address.Hosts; err != nil {
			node.ReportError("brokers must be a list of 1 to 16 addresses, each written as host:port")
		}
	}
	config.Client.Dialer = settings.newDialer(false)
	return settings.newFactory(config)
}

func decodeNATSSource(item sourceItem) SourceFactory {
	config := nats.Config{Consumer: defaultConsumerName, IsOrdered: true}
	var address brokerURL
	settings := readBrokerSettings(item, yamltree.FieldReaders{
		"url":      func(n *yamltree.Node) { address = readBrokerURL(n, natsclient.Schemes) },
		"stream":   readRequiredText(&config.Stream),
		"consumer": readRequiredText(&config.Consumer),
		"subject":  readRequiredText(&config.Subject),
		"ordered":  func(n *yamltree.Node) { config.IsOrdered = n.ReadBool() },
		"username": readRequiredText(&config.Client.Username),
		"password": readSecret(&config.Client.Password),
		"token":    readSecret(&config.Client.Token),
		"credentials": func(n *yamltree.Node) {
			config.Client.Credentials = n.ReadString()
			if _, err := natsclient.ParseCredentials(config.Client.Credentials); err != nil {
				n.ReportError("%s", err)
			}
		},
	}, "url", "stream")
	if address.password == "" && config.Client.Password == "" { // as in NATS clients, nats://TOKEN@host
		address.username, config.Client.Token = "", cmp.Or(config.Client.Token, address.username)
	}
	config.Client.Username, config.Client.Password = cmp.Or(config.Client.Username, address.username), cmp.Or(config.Client.Password, address.password)
	config.Client.Hosts, config.Client.Dialer = address.Hosts, settings.newDialer(address.UsesTLS)
	settings.IsSingleNode = config.IsOrdered
	return settings.newFactory(config)
}

func decodeRabbitMQSource(item sourceItem) SourceFactory {
	config := rabbitmq.Config{IsOrdered: true}
	var address brokerURL
	settings := readBrokerSettings(item, yamltree.FieldReaders{
		"url":      func(n *yamltree.Node) { address = readBrokerURL(n, amqpclient.Schemes) },
		"queue":    readRequiredText(&config.Queue),
		"ordered":  func(n *yamltree.Node) { config.IsOrdered = n.ReadBool() },
		"username": readRequiredText(&config.Client.Username),
		"password": readSecret(&config.Client.Password),
	}, "url", "queue")
	config.Client.Username, config.Client.Password = cmp.Or(config.Client.Username, address.username), cmp.Or(config.Client.Password, address.password)
	config.Client.Hosts, config.Client.VirtualHost, config.Client.Dialer = address.Hosts, address.Path, settings.newDialer(address.UsesTLS)
	config.Client.HasClientCertificate = settings.tls != nil && settings.tls.GetClientCertificate != nil
	settings.IsSingleNode = config.IsOrdered
	return settings.newFactory(config)
}

func decodeSQSSource(item sourceItem) SourceFactory {
	config := sqs.Config{VisibilityTimeout: sqs.DefaultVisibilityTimeout}
	var credentials aws.Credentials
	settings := readBrokerSettings(item, yamltree.FieldReaders{
		"url":               func(n *yamltree.Node) { config.QueueURL = readQueueURL(n) },
		"region":            readRequiredText(&config.Region),
		"visibilityTimeout": func(n *yamltree.Node) { config.VisibilityTimeout = n.ReadDuration(time.Second, 12*time.Hour) },
		"accessKeyId":       readRequiredText(&credentials.AccessKeyID),
		"secretAccessKey":   readRequiredText(&credentials.SecretAccessKey),
		"sessionToken":      readRequiredText(&credentials.SessionToken),
	}, "url")
	item.requireTogether("accessKeyId", "secretAccessKey")
	if config.TLS = settings.tls; config.TLS != nil && config.QueueURL != nil && config.QueueURL.Scheme != "https" {
		item.node.GetValue("tls").ReportError("tls needs an https:// URL")
	}
	return func(serverConfig *Config, metrics *telemetry.Metrics, s *service.Service) (_ source.Source, err error) {
		if config.Credentials, err = sqs.FindCredentials(credentials); err != nil {
			return nil, fmt.Errorf("source %s: %w", item.name, err)
		}
		return settings.newFactory(config)(serverConfig, metrics, s)
	}
}

func readQueueURL(node *yamltree.Node) *url.URL {
	address, err := url.Parse(node.ReadTrimmedString())
	if err != nil || (address.Scheme != "https" && address.Scheme != "http") || address.Host == "" || address.User != nil || len(address.Path) <= len("/") {
		node.ReportError("url must be a queue's URL, such as https://sqs.eu-west-1.amazonaws.com/123456789012/events")
		return nil
	}
	return address
}
