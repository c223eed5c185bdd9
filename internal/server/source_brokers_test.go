package server

import (
	"fmt"
	"testing"

	"github.com/tidings/tidings/internal/platform/broker/amqpclient"
	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/testutil"
)

func TestDecodeSources_BrokerSettings_ReportsOnlyInvalidItems(t *testing.T) {
	list := testutil.RequireValue(yamltree.ParseDocument("tidings.yaml", []byte(`- {name: a, kind: nats, url: "nats://token@127.0.0.1:4222", stream: EVENTS, consumer: tidings}
- {name: b, kind: kafka, brokers: ["127.0.0.1:9092"], topic: events, group: tidings, tls: true, orderingKey: null}
- {name: c, kind: rabbitmq, url: "amqp://user:p%40ss@127.0.0.1:5672/%2F", queue: events, tenant: acme, type: {header: ":topic"}}
- {name: d, kind: sqs, url: "http://127.0.0.1:5000/123456789012/events", region: eu-west-1}
- {name: e, kind: kafka, brokers: [], topic: events}
- {name: f, kind: kafka, brokers: [localhost], topic: events, username: a}
- {name: g, kind: rabbitmq, url: "amqp://user:CANARY/@localhost", queue: events}
- {name: h, kind: rabbitmq, url: "amqp://localhost", queue: events, type: a}
- {name: i, kind: nats, url: "nats://localhost", stream: a, tenant: {header: a, field: b}}
- {name: j, kind: nats, url: "nats://localhost", stream: a, id: a}
- {name: k, kind: sqs, url: "http://localhost/1/a", tls: true}`)))(t)
	DecodeSources(list)
	testutil.AssertEqual(t, "errors", fmt.Sprint(list.GetErrors()), `tidings.yaml:5: brokers must be a list of 1 to 16 addresses, each written as host:port
tidings.yaml:6: this source needs the key password
tidings.yaml:7: percent-encode the credentials in the URL, or move them to username and password
tidings.yaml:8: this source needs the key tenant
tidings.yaml:9: write exactly one of value, header and field
tidings.yaml:10: a fixed id would allow only one event: write {header: NAME} or {field: PATH}
tidings.yaml:11: tls needs an https:// URL`)
}

func TestReadBrokerURL_Credentials_AreDecoded(t *testing.T) {
	node := testutil.RequireValue(yamltree.ParseDocument("tidings.yaml", []byte(`url: "amqps://user:p%40ss@a,b:1/shop"`)))(t)
	testutil.AssertEqual(t, "address", fmt.Sprint(readBrokerURL(node.GetValue("url"), amqpclient.Schemes)), "{{true [a:5671 b:1] shop} user p@ss}")
}
