package interop

import (
	"cmp"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/test/interop/brokertest"
)

const brokerUsername, brokerPassword = "tidings", " CANARY password"

// A brokerTarget is a running server, with what a destination needs to write to it.
type brokerTarget struct {
	brokertest.Server
	kind tidings.Kind
	// buildAddress returns the URL and config of a destination for channel.
	buildAddress func(channel string) (url string, config map[string]string)
	auth         *tidings.Auth
}

// startBrokerTarget starts the server of kind. A broker then requires a password, and mutual TLS if usesTLS is set.
func startBrokerTarget(t testing.TB, kind tidings.Kind, usesTLS bool) *brokerTarget {
	target, options := &brokerTarget{kind: kind}, brokertest.Options{Username: brokerUsername, Password: brokerPassword}
	if usesTLS && kind != tidings.SQS && kind != tidings.S3 {
		options.CA = egresstest.NewCA(t)
		certificate := options.CA.IssueCertificate("client")
		target.auth = &tidings.Auth{Certificate: certificate.PEM, PrivateKey: certificate.KeyPEM, CA: options.CA.PEM}
	}
	setAddress := func(server brokertest.Server, url, channelField string, config map[string]string) {
		target.Server = server
		target.buildAddress = func(channel string) (string, map[string]string) {
			if channelField == "" {
				return channel, maps.Clone(config)
			}
			config := maps.Clone(config)
			config[channelField] = channel
			return url, config
		}
	}
	login := map[string]string{"username": brokerUsername, "password": brokerPassword}
	awsLogin := map[string]string{"region": brokertest.Region, "accessKeyId": brokertest.AccessKeyID, "secretAccessKey": brokertest.SecretAccessKey}
	switch kind {
	case tidings.Kafka:
		server := brokertest.StartKafka(t, options)
		login["saslMechanism"] = "SCRAM-SHA-512"
		setAddress(server, server.URL, "topic", login)
	case tidings.NATS:
		server := brokertest.StartNATS(t, options)
		setAddress(server, server.URL, "subject", login)
	case tidings.RabbitMQ:
		options.Password, login["password"] = "CANARY", "CANARY" // its configuration file cannot have a leading space
		server := brokertest.StartRabbitMQ(t, options)
		setAddress(server, cmp.Or(server.TLSURL, server.URL), "queue", login)
	case tidings.SQS:
		setAddress(brokertest.StartSQS(t), "", "", awsLogin)
	case tidings.S3:
		server := brokertest.StartS3(t)
		setAddress(server, server.URL, "bucket", awsLogin)
	}
	return target
}

// A brokerDestination is the only destination of a new tenant.
type brokerDestination struct {
	tidings.Destination
	t       testing.TB
	target  *brokerTarget
	channel string
	client  *tidings.Client
}

// createDestination creates a channel and a destination for it. settings.Config, if set, overrides entries.
func (target *brokerTarget) createDestination(t testing.TB, admin *tidings.Client, settings tidings.DestinationChange) *brokerDestination {
	t.Helper()
	tenant := "tenant/" + strings.ToLower(rand.Text()[:8])
	testutil.RequireValue(admin.SetTenant(t.Context(), tenant, tidings.TenantChange{AllowedKinds: &[]tidings.Kind{target.kind}}))(t)
	d := &brokerDestination{t: t, target: target, channel: target.CreateChannel(t), client: admin.For(tenant)}
	url, config := target.buildAddress(d.channel)
	if settings.Config != nil {
		maps.Copy(config, *settings.Config)
	}
	settings.URL, settings.Config, settings.Auth = cmp.Or(settings.URL, &url), &config, cmp.Or(settings.Auth, target.auth)
	d.Destination = testutil.RequireValue(d.client.CreateDestination(t.Context(), tidings.NewDestination{Kind: target.kind, DestinationChange: settings}))(t)
	return d
}

func (d *brokerDestination) changeSettings(change tidings.DestinationChange) {
	d.t.Helper()
	testutil.RequireValue(d.client.ChangeDestination(d.t.Context(), d.ID, change))(d.t)
}

// deliverEvent publishes event, and returns its delivery after the first attempt.
func (d *brokerDestination) deliverEvent(event tidings.Event) tidings.Delivery {
	d.t.Helper()
	return servertest.WaitForDelivery(d.t, d.client, tidings.DeliveryQuery{Event: servertest.PublishEvent(d.t, d.client, event)}, 1)
}

func (d *brokerDestination) sendTest() tidings.Delivery {
	d.t.Helper()
	return testutil.RequireValue(d.client.TestDestination(d.t.Context(), d.ID, tidings.Test{}))(d.t)
}

// readMessages waits until no delivery is pending, and returns what the server has.
func (d *brokerDestination) readMessages() []brokertest.Message {
	d.t.Helper()
	servertest.WaitForEmptyQueue(d.t, d.client)
	return d.target.ReadMessages(d.t, d.channel)
}

func (d *brokerDestination) readEventIDs() (ids []string) {
	d.t.Helper()
	for _, message := range d.readMessages() {
		ids = append(ids, message.Headers["webhook-id"])
	}
	return ids
}

// assertFailure checks the last attempt of delivery, and that none of them shows a credential.
func assertFailure(t testing.TB, delivery tidings.Delivery, expectedFailure tidings.Failure, expectedText string) {
	t.Helper()
	attempt := delivery.Attempts[len(delivery.Attempts)-1]
	encoded := string(testutil.RequireValue(json.Marshal(delivery))(t))
	if delivery.State == tidings.Succeeded || attempt.Failure != expectedFailure || !strings.Contains(attempt.Error, expectedText) || strings.Contains(encoded, "CANARY") {
		t.Errorf("delivery=%s, expected the failure %s with %q and no credential", encoded, expectedFailure, expectedText)
	}
}

const orderingKeyCount = 4

// buildNumberedEvents returns the events from firstNumber on. Their ids sort in order, and orderingKeyCount keys alternate.
func buildNumberedEvents(firstNumber, count int) (events []tidings.Event) {
	for number := firstNumber; number < firstNumber+count; number++ {
		events = append(events, tidings.Event{ID: fmt.Sprintf("%04d", number), Type: "order.paid", Data: []byte(`{}`),
			OrderingKey: fmt.Sprint("order-", number%orderingKeyCount)})
	}
	return events
}
