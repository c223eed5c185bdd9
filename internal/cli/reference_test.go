package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/tidings/tidings/internal/testutil"
)

const (
	referencePath     = "../../docs/reference.md"
	regenerateCommand = "go test ./internal/cli -run TestReference -update"
)

var shouldUpdateReference = flag.Bool("update", false, "rewrite docs/reference.md")

func TestReference_CommittedFile_MatchesTheCommands(t *testing.T) {
	expected := renderReference(newParser(&rootCommand{}, &configFile{}).Model)
	if *shouldUpdateReference {
		testutil.RequireNoError(t, os.WriteFile(referencePath, []byte(expected), 0o644))
	}
	if actual := string(testutil.RequireValue(os.ReadFile(referencePath))(t)); strings.ReplaceAll(actual, "\r\n", "\n") != expected {
		t.Errorf("docs/reference.md is stale: run %s", regenerateCommand)
	}
}

// A referenceWriter accumulates the Markdown of docs/reference.md.
type referenceWriter struct {
	strings.Builder
	sharedFlags []*kong.Flag // listed once, instead of under each command that calls the API
}

func renderReference(model *kong.Application) string {
	w := &referenceWriter{}
	fmt.Fprintf(w, "# Settings and commands\n\nThis page is generated from the flags, by `%s`.\n\n## Server settings\n\n"+
		"These are the flags of `tidings serve`. Each name except config is also a key of the [configuration file](configuration.md).\n", regenerateCommand)
	serve := findServeCommand(model)
	w.writeFlags(nil, serve.Flags)
	w.WriteString("\nThese have no flag. Add `_FILE` to a variable's name to read its value from a file.\n\n| Variable | Key | Meaning |\n|---|---|---|\n")
	for _, secret := range secretVariables {
		fmt.Fprintf(w, "| `%s` | `%s` | %s |\n", secret.name, formatConfigKey(secret.name), escapeCell(secret.help))
	}

	w.WriteString("\n## Commands\n\nA command also takes the flags of its parent. Most commands that call the API take these, " +
		"and [find the server](cli.md#finding-the-server) through `TIDINGS_URL` and `TIDINGS_KEY`.\n")
	sharedFlags := slices.DeleteFunc(kong.Must(&sessionFlags{}).Model.Flags, func(f *kong.Flag) bool { return f.Name == "help" })
	w.writeFlags(nil, sharedFlags)
	w.sharedFlags = sharedFlags
	for _, command := range model.Children {
		if command != serve {
			w.writeCommand(command)
		}
	}
	return w.String()
}

func (w *referenceWriter) writeCommand(command *kong.Node) {
	if command.Hidden {
		return
	}
	fmt.Fprintf(w, "\n%s %s\n\n%s\n", strings.Repeat("#", 3+command.Depth()), command.FullPath(), escapeText(strings.TrimSpace(command.Help+" "+command.Detail)))
	w.writeFlags(command.Positional, command.Flags)
	for _, subcommand := range command.Children {
		w.writeCommand(subcommand)
	}
}

func (w *referenceWriter) writeFlags(arguments []*kong.Positional, flags []*kong.Flag) {
	var rows []string
	for _, argument := range arguments {
		rows = append(rows, fmt.Sprintf("| `%s` | %s |\n", argument.Summary(), escapeCell(argument.Help)))
	}
	for _, f := range flags {
		isShared := slices.ContainsFunc(w.sharedFlags, func(shared *kong.Flag) bool { return shared.Name == f.Name && shared.Help == f.Help })
		if !f.Hidden && !isShared {
			rows = append(rows, formatFlagRow(f))
		}
	}
	if len(rows) > 0 {
		w.WriteString("\n| Argument | Meaning |\n|---|---|\n" + strings.Join(rows, ""))
	}
}

func formatFlagRow(f *kong.Flag) string {
	usage, meaning := "--"+f.Name, escapeCell(f.Help)
	if f.Tag.Negatable != "" {
		usage = "--[no-]" + f.Name
	}
	if f.Short != 0 {
		usage = fmt.Sprintf("-%c, %s", f.Short, usage)
	}
	if f.PlaceHolder != "" {
		usage += " " + strings.ReplaceAll(f.PlaceHolder, "|", `\|`)
	} else if !f.IsBool() {
		usage += " VALUE"
	}
	if f.Required {
		meaning += " Required."
	}
	if f.Default != "" {
		meaning += " Default: `" + f.Default + "`."
	}
	for _, variable := range f.Envs {
		meaning += " Variable: `" + variable + "`."
	}
	return fmt.Sprintf("| `%s` | %s |\n", usage, meaning)
}

var (
	escapeText = strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`).Replace
	escapeCell = strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`, "|", `\|`, "\n", " ").Replace
)
