package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/server"
)

const (
	// configVariable identifies the flag that names a command's configuration file. That flag's secrets tag lists the keys of the
	// secrets that the command reads, or is "*".
	configVariable = "TIDINGS_CONFIG"
	sourcesKey     = "sources"
)

// A configFile supplies the settings that are in neither a flag nor a variable. Its keys come from the flags of tidings serve.
// A command reads only the keys that it uses, so it needs no access to the secrets of other commands.
type configFile struct {
	path        string
	root        *yamltree.Node // nil if the command has no configuration file
	appliedKeys []yamltree.Field
	sources     []server.SourceFactory
}

// BeforeResolve is called by kong after it has applied defaults and variables, and before it applies the command line.
func (*rootCommand) BeforeResolve(parsed *kong.Context, file *configFile) error {
	index := slices.IndexFunc(parsed.Flags(), isConfigFlag)
	if index < 0 {
		return nil
	}
	configFlag := parsed.Flags()[index]
	if file.path = parsed.FlagValue(configFlag).(string); file.path == "" {
		if isOnCommandLine(parsed, configFlag) { // such as an unset shell variable
			return fmt.Errorf("--%s is empty: expected the path of a YAML file", configFlag.Name)
		}
		return nil
	}
	if err := file.parseFile(); err != nil {
		return err
	}
	file.applyKeys(parsed, strings.Split(configFlag.Tag.Get("secrets"), ","))
	return file.root.GetErrors()
}

func isConfigFlag(flag *kong.Flag) bool { return slices.Contains(flag.Envs, configVariable) }

func (f *configFile) parseFile() error {
	file, err := os.Open(f.path)
	if err != nil {
		return fmt.Errorf("read the configuration file: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, yamltree.MaxBytes+1))
	if err != nil {
		return fmt.Errorf("read the configuration file: %w", err)
	}
	if len(bytes.TrimSpace(content)) == 0 { // as after a failed export: the defaults would select another database
		return fmt.Errorf("%s:1: the file is empty: for no settings, write {}", f.path)
	}
	f.root, err = yamltree.ParseDocument(f.path, content)
	return err
}

func (f *configFile) applyKeys(parsed *kong.Context, usedSecretKeys []string) {
	serve := findServeCommand(parsed.Model)
	flagsByKey, secretsByKey := indexSettingFlags(serve), indexSecretVariables()
	for _, field := range f.root.ReadFields() {
		serveFlag, isFlag := flagsByKey[field.Name]
		secret, isSecret := secretsByKey[field.Name]
		switch {
		case field.Name == sourcesKey:
			if parsed.Selected() == serve {
				f.sources = server.DecodeSources(field.Value)
				f.appliedKeys = append(f.appliedKeys, field)
			}
		case !isFlag && !isSecret:
			knownKeys := slices.Concat(slices.Sorted(maps.Keys(flagsByKey)), slices.Sorted(maps.Keys(secretsByKey)), []string{sourcesKey})
			field.Key.ReportError("unknown key %.40q: the nearest known key is %s", field.Name, findNearestName(formatConfigKey(field.Name), knownKeys))
		case field.Value.Kind == yamltree.Null:
			field.Key.ReportError("%s has no value: set or remove it; a value that starts with # needs quotes", field.Name)
		case isFlag:
			if flag := findUnsetFlag(parsed, serveFlag); flag != nil {
				applyFlagValue(flag, field.Value)
				f.appliedKeys = append(f.appliedKeys, field)
			}
		case !secret.allowsLiteral && !field.Value.HasReference():
			field.Key.ReportError("%s is a secret, and must not be written in this file: use ${env:NAME} or ${file:PATH}", field.Name)
		case !secret.isSet() && (slices.Contains(usedSecretKeys, "*") || slices.Contains(usedSecretKeys, field.Name)):
			// The commands read secrets from the environment of this process, which starts no other.
			if err := os.Setenv(secret.name, field.Value.ExpandReferences().ReadTrimmedString()); err != nil {
				field.Key.ReportError("%s contains a NUL byte", field.Name)
			}
			f.appliedKeys = append(f.appliedKeys, field)
		}
	}
}

func findServeCommand(model *kong.Application) *kong.Node {
	return model.Children[slices.IndexFunc(model.Children, func(command *kong.Node) bool { return command.Name == "serve" })]
}

func indexSettingFlags(serve *kong.Node) map[string]*kong.Flag {
	flagsByKey := map[string]*kong.Flag{}
	for _, flag := range serve.Flags {
		if !isConfigFlag(flag) {
			flagsByKey[flag.Name] = flag
		}
	}
	return flagsByKey
}

func indexSecretVariables() map[string]secretVariable {
	secretsByKey := map[string]secretVariable{}
	for _, secret := range secretVariables {
		secretsByKey[formatConfigKey(secret.name)] = secret
	}
	return secretsByKey
}

// formatConfigKey converts the name of a variable or a flag to the spelling of a key.
func formatConfigKey(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(strings.TrimPrefix(name, "--"), variablePrefix), "_", "-"))
}

// listReferencedVariables returns the variables that the file reads.
func (f *configFile) listReferencedVariables() []string {
	if f.root == nil {
		return nil
	}
	return f.root.ListReferencedVariables()
}

var settingNamePattern = regexp.MustCompile(`--[a-z0-9-]+|` + variablePrefix + `[A-Z0-9_]+`)

// addSettingLocations adds the file and line of each setting that err names. The server validates settings without knowing their origin,
// and names them by flag or variable.
func (f *configFile) addSettingLocations(err error) error {
	names := settingNamePattern.FindAllString(err.Error(), -1)
	for _, field := range f.appliedKeys {
		if slices.ContainsFunc(names, func(name string) bool { return formatConfigKey(name) == field.Name }) {
			err = errors.Join(err, fmt.Errorf("%s:%d: %s is set here", f.path, field.Key.Line, field.Name))
		}
	}
	return err
}
