package console

import (
	"cmp"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/sink"
)

// A kindOption is one kind in the destination form. The form has the inputs of every kind, and shows those of the selected one.
type kindOption struct {
	sink.Descriptor
	IsSelected bool
	Inputs     []configInput
}

// A configInput is the control for one sink.Field.
type configInput struct {
	formField
	IsPassword, IsMultiline bool
}

// getConfigInputName includes kind, because several kinds have a field of the same name.
func getConfigInputName(kind tidings.Kind, fieldName string) string {
	return "config." + string(kind) + "." + fieldName
}

func (c *Console) formatKind(kind tidings.Kind) string {
	return cmp.Or(c.getKindDescriptor(kind).Label, formatLabel(kind))
}

// parseConfig has an entry for each field, so that an emptied input removes its value. It is nil for a kind with no fields.
func (f *form) parseConfig(descriptor sink.Descriptor) *map[string]string {
	if len(descriptor.Fields) == 0 {
		return nil
	}
	config := map[string]string{}
	for _, field := range descriptor.Fields {
		config[field.Name] = f.getConfigValue(descriptor.Kind, field)
	}
	return &config
}

func (f *form) getConfigValue(kind tidings.Kind, field sink.Field) string {
	if field.KeepsWhitespace {
		return f.values.Get(getConfigInputName(kind, field.Name))
	}
	return f.GetValue(getConfigInputName(kind, field.Name))
}

func (f *form) buildKindOption(descriptor sink.Descriptor, isSelected bool) kindOption {
	option := kindOption{Descriptor: descriptor, IsSelected: isSelected}
	for _, field := range descriptor.Fields {
		hint := field.Help
		if !field.IsRequired {
			hint = strings.TrimSpace("Optional. " + hint)
		}
		input := configInput{IsPassword: field.IsSecret && !field.IsMultiline, IsMultiline: field.IsMultiline,
			formField: f.BuildField(getConfigInputName(descriptor.Kind, field.Name), field.Label, hint)}
		input.Value = f.getConfigValue(descriptor.Kind, field)
		if len(field.Choices) > 0 {
			input.Options = f.BuildSelectFromValues("", "", "", "Default", field.Choices).Options
		}
		if isSelected {
			input.Error = f.getFieldError("config." + field.Name)
		}
		option.Inputs = append(option.Inputs, input)
	}
	return option
}
