package catalog

import (
	_ "embed"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/yamltree"
)

const (
	minReminderInterval = 100 * time.Millisecond
	maxReminderInterval = 365 * 24 * time.Hour
)

var idPrefixPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{0,32}$`)

//go:embed builtin.yaml
var builtinSource []byte

var loadBuiltinKinds = sync.OnceValue(func() map[string]*condition.Kind {
	root, err := yamltree.ParseDocument("builtin.yaml", builtinSource)
	if err != nil {
		panic(err)
	}
	kinds := readKinds(root.GetValue("conditions"), nil)
	if err := root.GetErrors(); err != nil {
		panic(err)
	}
	return kinds
})

func readKinds(section *node, builtins map[string]*condition.Kind) map[string]*condition.Kind {
	return yamltree.ReadDefinitions(section, "condition kind", builtins, readKind)
}

// readKind applies a definition to a copy of parent. Slices are shared with parent, so it replaces them and never
// modifies them.
func readKind(f yamltree.Field, parent *condition.Kind) *condition.Kind {
	var k condition.Kind
	if parent != nil {
		k = *parent
	}
	k.Name, k.Description = f.Name, ""
	rejectReservedName(f.Key, f.Name)
	isValid := f.Value.RunWithoutErrors(func() {
		f.Value.ReadMapping(fieldReaders{
			"extends":     func(*node) {},
			"description": func(n *node) { k.Description = n.ReadTrimmedString() },
			"id":          func(n *node) { readIDFormat(n, &k) },
			"watch":       func(n *node) { k.WatchedMembers = n.ReadStrings() },
			"require":     func(n *node) { k.RequiredMembers = n.ReadStrings() },
			"ordered":     func(n *node) { k.IsOrdered = n.ReadBool() },
			"remind":      func(n *node) { k.ReminderInterval = readReminderInterval(n) },
			"open":        func(n *node) { readEmission(n, &k.Open) },
			"close":       func(n *node) { readEmission(n, &k.Close) },
			"expire":      func(n *node) { readExpiry(n, &k) },
		})
	})
	if isValid {
		validateKind(f.Key, &k)
	}
	return &k
}

func validateKind(errorNode *node, k *condition.Kind) {
	if k.Open.Type == "" || k.Close.Type == "" {
		errorNode.ReportError("condition kind %s requires open.type and close.type: add them, or extend a kind that has them", k.Name)
	} else if k.Open.Type == k.Close.Type && len(k.Close.Fields) == 0 {
		errorNode.ReportError("condition kind %s has identical open and close events: change close.type, or set close.fields", k.Name)
	}
	if err := k.Close.ValidateData(slices.Concat(k.ExpiryFields, k.Close.Fields)); err != nil {
		errorNode.ReportError("condition kind %s sets a field that its close.values forbid: %v", k.Name, err)
	}
}

func readIDFormat(n *node, k *condition.Kind) {
	n.ReadMapping(fieldReaders{
		"form": func(n *node) { k.UsesULID = yamltree.ReadEnum(n, "uuid", "ulid") == "ulid" },
		"prefix": func(n *node) {
			k.IDPrefix = n.ReadString()
			if !idPrefixPattern.MatchString(k.IDPrefix) {
				n.ReportError("invalid id.prefix %.40q: use up to 32 letters, digits, dashes and underscores", k.IDPrefix)
			}
		},
	})
}

func readReminderInterval(n *node) time.Duration {
	interval := n.ReadDuration(0, maxReminderInterval)
	if interval > 0 && interval < minReminderInterval {
		n.ReportError("remind must be at least %s, or 0s for no reminders", minReminderInterval)
	}
	return interval
}

func readEmission(n *node, e *condition.EventTemplate) {
	n.ReadMapping(fieldReaders{
		"type":   func(n *node) { e.Type = readTypeName(n) },
		"fields": func(n *node) { e.Fields = readFields(n) },
		"values": func(n *node) {
			e.EnumConstraints = nil
			for _, f := range n.ReadFields() {
				choice := condition.EnumConstraint{Name: f.Name}
				if f.Value.RunWithoutErrors(func() { choice.AllowedValues = f.Value.ReadStrings() }) && len(choice.AllowedValues) == 0 {
					f.Value.ReportError("list at least one value that %.40s may have", f.Name)
				}
				e.EnumConstraints = append(e.EnumConstraints, choice)
			}
		},
	})
}

func readExpiry(n *node, k *condition.Kind) {
	n.ReadMapping(fieldReaders{
		"fields": func(n *node) { k.ExpiryFields = readFields(n) },
		"suffixes": func(n *node) {
			k.ExpirySuffixes = readFields(n)
			for _, suffix := range k.ExpirySuffixes {
				if suffix.Value[0] != '"' {
					n.ReportError("expire.suffixes.%.40s must be a string", suffix.Name)
				}
			}
		},
	})
}

func readFields(n *node) rawjson.Object {
	if n.Kind == yamltree.Null {
		return nil
	}
	return condition.ParseObject(readJSONObject(n))
}
