package api

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/domain"
)

// enumValuesByType has the enumerations that are too long to repeat in an enum tag on each field.
var enumValuesByType = map[reflect.Type][]any{
	reflect.TypeFor[tidings.Code]():   convertToEnum(domain.ListCodes()...),
	reflect.TypeFor[tidings.Reason](): convertToEnum(tidings.Reasons()...),
	reflect.TypeFor[tidings.Kind](): convertToEnum(tidings.Webhook, tidings.Slack, tidings.Discord,
		tidings.Kafka, tidings.NATS, tidings.RabbitMQ, tidings.SQS, tidings.S3),
	reflect.TypeFor[tidings.DisabledReason](): convertToEnum(tidings.DisabledByRequest, tidings.DisabledGone, tidings.DisabledFailing,
		tidings.DisabledKind),
	reflect.TypeFor[tidings.Failure](): convertToEnum(tidings.FailureTimeout, tidings.FailureDNS, tidings.FailureRefused,
		tidings.FailureConnection, tidings.FailureTLS, tidings.FailureCertificateExpired, tidings.FailureCertificateNotYetValid,
		tidings.FailureCertificate, tidings.FailureBlocked,
		tidings.FailureToken, tidings.FailureProxy, tidings.FailureInterrupted, tidings.FailureBroker, tidings.FailureTemplate),
}

func convertToEnum[T ~string](values ...T) []any {
	enum := make([]any, len(values))
	for i, value := range values {
		enum[i] = string(value)
	}
	return enum
}

// addFieldEnums calls addEnum for each field of each schema in the registry.
func addFieldEnums(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		for _, field := range reflect.VisibleFields(schemas.TypeFromRef(schemaRefPrefix + name)) {
			if property := schema.Properties[httpapi.GetJSONName(field)]; property != nil {
				addEnum(property, field.Type)
			}
		}
	}
}

// addEnum lists the values of t, or of its elements, in schema if they are an enumeration.
func addEnum(schema *huma.Schema, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Slice && schema.Items != nil {
		addEnum(schema.Items, t.Elem())
	} else if values, ok := enumValuesByType[t]; ok {
		schema.Enum = values
	}
}
