package server

import (
	"fmt"
	"testing"

	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/testutil"
)

type queueSettings struct {
	name      string
	brokers   []string
	batchSize int
}

func decodeQueueSources(t *testing.T, text string) (decoded []queueSettings, err error) {
	list := testutil.RequireValue(yamltree.ParseDocument("tidings.yaml", []byte(text)))(t)
	decodeSources(list, map[string]sourceDecoder{"queue": func(item sourceItem) SourceFactory {
		settings := queueSettings{name: item.name}
		item.readKeys(yamltree.FieldReaders{
			"brokers": func(n *yamltree.Node) { settings.brokers = n.ReadStrings() },
			"batch":   func(n *yamltree.Node) { settings.batchSize = n.ReadInt(1, 500) },
		}, "brokers")
		decoded = append(decoded, settings)
		return nil
	}})
	return decoded, list.GetErrors()
}

func TestDecodeSources_NestedReferences_AreExpanded(t *testing.T) {
	t.Setenv("BROKER_HOST", "127.0.0.1")
	t.Setenv("BATCH_SIZE", "20")
	decoded, err := decodeQueueSources(t, `
- {name: orders, kind: queue, brokers: &brokers ["${env:BROKER_HOST}:9092", "$${env:BROKER_HOST}"], batch: "${env:BATCH_SIZE}"}
- {name: billing, kind: queue, brokers: *brokers}`)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "settings", fmt.Sprint(decoded),
		"[{orders [127.0.0.1:9092 ${env:BROKER_HOST}] 20} {billing [127.0.0.1:9092 ${env:BROKER_HOST}] 0}]")
}

func TestDecodeSources_InvalidItems_ReportsEachLine(t *testing.T) {
	_, err := decodeQueueSources(t, `- {name: a, kind: queue, brokers: [], bach: 1}
- {name: a, kind: queue, brokers: []}
- {name: b, kind: queue}
- {name: c, kind: topic}
- {kind: queue}
- text
- {name: d, kind: queue, brokers: ["${env:UNSET_BROKER}"]}`)
	testutil.AssertEqual(t, "errors", fmt.Sprint(err), `tidings.yaml:1: unknown key "bach": use batch, brokers, kind or name
tidings.yaml:2: the source name "a" is already used on line 1
tidings.yaml:3: this source needs the key brokers
tidings.yaml:4: unknown source kind "topic": the known kinds are ["queue"]
tidings.yaml:5: this source needs the key name
tidings.yaml:6: expected a mapping, found a string
tidings.yaml:7: environment variable UNSET_BROKER is unset or empty`)
}
