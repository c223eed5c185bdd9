package catalog_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/testutil"
)

const orderCatalog = `
eventTypes:
  order.noted:
    description: No schema.
    chat: "Order {id} has a note"
    example: {z: 1.10, a: 9007199254740995, big: 123456789012345678901234567890, day: 2026-09-28, ok: "true", text: "a<b"}
  order.paid:
    schema:
      type: object
      required: [items]
      additionalProperties: false
      minProperties: 1
      properties:
        id: {const: 9007199254740995}
        email: {format: email}
        byYear: {additionalProperties: {type: number, minimum: 0}}
        items: {type: array, items: {$ref: "#/$defs/item"}}
      $defs:
        item:
          required: [sku]
          properties:
            sku: {type: string}
`

func TestValidateData_SchemaViolation_ReportsPath(t *testing.T) {
	paid, _ := parseCatalog(t, orderCatalog).GetEventType("order.paid")
	if err := paid.ValidateData([]byte(`{"id":9007199254740995,"items":[{"sku":"a"}]}`)); err != nil {
		t.Error(err)
	}
	for _, c := range []struct{ data, path, message string }{
		{`{"items":[{"sku":1}]}`, "items[0].sku", "got number, want string"},
		{`{"items":[{"sku":"a"},{}]}`, "items[1].sku", "is required"},
		{`{"items":[],"zz":1,"more":1}`, "more", "is not allowed"},
		{`{"items":[],"byYear":{"2026":-1,"2025":"x"}}`, "byYear.2025", "got string"},
		{`{"items":[],"id":9007199254740996}`, "id", "value must be"},
		{`{"items":[],"email":"nobody"}`, "email", "not valid email"},
		{`{"items":[],"byYear":{"a":1e999999999}}`, "byYear.a", "more than 400 digits"},
		{`{}`, "", "minProperties"},
	} {
		violation, ok := errors.AsType[*catalog.Violation](paid.ValidateData([]byte(c.data)))
		if !ok || violation.Path != c.path || !strings.Contains(violation.Message, c.message) {
			t.Errorf("data=%s: violation=%v, expected %s: %s", c.data, violation, c.path, c.message)
		}
	}
}

func TestParseCatalog_Example_PreservesKeyOrderAndNumberLiterals(t *testing.T) {
	noted, _ := parseCatalog(t, orderCatalog).GetEventType("order.noted")
	expected := `{"z":1.10,"a":9007199254740995,"big":123456789012345678901234567890,"day":"2026-09-28","ok":"true","text":"a<b"}`
	testutil.AssertEqual(t, "example", string(noted.Example), expected)
	if err := noted.ValidateData([]byte(`{"any":1}`)); err != nil || noted.Chat == nil {
		t.Errorf("validation error=%v, Chat=%v, expected no error and a chat template", err, noted.Chat)
	}
}
