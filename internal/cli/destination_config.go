package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/sink"
)

// A configFlag sets one entry of a destination's config. Kinds that have a field of the same name share its flag.
type configFlag struct {
	sink.Field
	kinds []string
}

var listConfigFlags = sync.OnceValue(func() (flags []configFlag) {
	for _, descriptor := range server.ListDestinationKinds() {
		for _, field := range descriptor.Fields {
			index := slices.IndexFunc(flags, func(flag configFlag) bool { return flag.Name == field.Name })
			if index < 0 {
				index, flags = len(flags), append(flags, configFlag{Field: field})
			}
			flags[index].kinds = append(flags[index].kinds, string(descriptor.Kind))
		}
	}
	return flags
})

// buildTag returns the struct tag that defines the flag. A secret is read from a file, like every other credential.
func (f configFlag) buildTag() reflect.StructTag {
	name := "config-"
	for _, c := range f.Name {
		if unicode.IsUpper(c) {
			name += "-"
		}
		name += string(unicode.ToLower(c))
	}
	placeholder, subject := "TEXT", f.Label
	switch {
	case f.IsSecret:
		name, placeholder, subject = name+"-file", "FILE", "File with the "+strings.ToLower(f.Label)
	case len(f.Choices) > 0:
		subject += " (" + strings.Join(f.Choices, ", ") + ")"
	}
	help := strings.TrimSpace(fmt.Sprintf("%s, for %s. %s", subject, strings.Join(f.kinds, ", "), f.Help))
	return reflect.StructTag(fmt.Sprintf(`group:"Brokers and buckets (an empty value removes the entry)" name:%q placeholder:%q help:%q`, name, placeholder, help))
}

// configOptions holds a struct with one *string for each of listConfigFlags. Kong reads flags only from struct fields,
// so the type is built at run time.
type configOptions struct {
	kong.Plugins
}

func newConfigOptions() configOptions {
	var fields []reflect.StructField
	for i, flag := range listConfigFlags() {
		fields = append(fields, reflect.StructField{Name: fmt.Sprintf("Flag%d", i), Type: reflect.TypeFor[*string](), Tag: flag.buildTag()})
	}
	return configOptions{kong.Plugins{reflect.New(reflect.StructOf(fields)).Interface()}}
}

// buildConfig returns the entries whose flags are set, or nil if none is.
func (o configOptions) buildConfig(s *session) (_ *map[string]string, err error) {
	config, values := map[string]string{}, reflect.ValueOf(o.Plugins[0]).Elem()
	for i, flag := range listConfigFlags() {
		switch value, _ := reflect.TypeAssert[*string](values.Field(i)); {
		case value == nil:
		case flag.IsSecret && *value != "":
			if config[flag.Name], err = s.readText(s.ctx, *value); err != nil {
				return nil, err
			}
		default:
			config[flag.Name] = *value
		}
	}
	if len(config) == 0 {
		return nil, nil
	}
	return &config, nil
}
