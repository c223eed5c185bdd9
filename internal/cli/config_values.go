package cli

import (
	"os"
	"reflect"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/tidings/tidings/internal/platform/yamltree"
)

// findUnsetFlag returns the selected command's equivalent of serveFlag, unless it has none, or the command line or a variable sets it.
// Flags are equivalent if they share a variable: tidings listen --profile, for example, is not the server's --profile.
func findUnsetFlag(parsed *kong.Context, serveFlag *kong.Flag) *kong.Flag {
	for _, flag := range parsed.Flags() {
		isEquivalent := flag == serveFlag || (len(flag.Envs) > 0 && slices.Equal(flag.Envs, serveFlag.Envs))
		hasVariable := slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" })
		if isEquivalent && !hasVariable && !isOnCommandLine(parsed, flag) {
			return flag
		}
	}
	return nil
}

func isOnCommandLine(parsed *kong.Context, flag *kong.Flag) bool {
	return slices.ContainsFunc(parsed.Path, func(element *kong.Path) bool { return element.Flag == flag })
}

// applyFlagValue sets flag from a scalar, which is parsed as on the command line. A repeatable flag also takes a list,
// or a mapping for KEY=VALUE arguments. An empty string leaves the default, as an empty variable does.
func applyFlagValue(flag *kong.Flag, node *yamltree.Node) {
	target := reflect.New(flag.Target.Type()).Elem()
	isRepeatable := target.Kind() == reflect.Slice || target.Kind() == reflect.Map
	// An item of a list or mapping is one argument, even if it contains the flag's separator.
	itemParser, itemTag := *flag.Value, *flag.Tag
	itemTag.Sep, itemTag.MapSep, itemParser.Tag = -1, -1, &itemTag
	switch {
	case isRepeatable && node.Kind == yamltree.List:
		for _, item := range node.ReadItems() {
			parseArgument(&itemParser, target, "", item)
		}
	case isRepeatable && node.Kind == yamltree.Map:
		for _, field := range node.ReadFields() {
			parseArgument(&itemParser, target, field.Name+"=", field.Value)
		}
	case !parseArgument(flag.Value, target, "", node):
		return
	}
	flag.Apply(target)
}

// parseArgument parses prefix and the text of node into target, and reports whether it did.
func parseArgument(parser *kong.Value, target reflect.Value, prefix string, node *yamltree.Node) bool {
	var text string
	if !node.RunWithoutErrors(func() { text = node.ExpandReferences().ReadTrimmedString() }) || prefix+text == "" {
		return false
	}
	if parser.Flag.PlaceHolder == "FILE" || parser.Name == "data" {
		text = node.ResolvePath(text)
	}
	err := parser.Parse(kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: prefix + text}), target)
	switch {
	case parser.Enum != "" && !parser.EnumMap()[text] && !parser.IsCumulative():
		node.ReportError("%s must be %s", parser.Name, yamltree.FormatChoices(parser.EnumSlice()))
	case err != nil && node.HasReference(): // err may quote a secret
		node.ReportError("the referenced value is not valid for %s", parser.Name)
	case err != nil:
		node.ReportError("%.300v", err)
	default:
		return true
	}
	return false
}
