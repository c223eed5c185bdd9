package api_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// listConstantsByType returns the sorted values of the typed string constants in the root package.
func listConstantsByType(t *testing.T) map[string][]string {
	valuesByType := map[string][]string{}
	for _, filename := range testutil.RequireValue(filepath.Glob("../../*.go"))(t) {
		for node := range ast.Preorder(testutil.RequireValue(parser.ParseFile(token.NewFileSet(), filename, nil, 0))(t)) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
				typeName := fmt.Sprint(spec.Type)
				valuesByType[typeName] = append(valuesByType[typeName], testutil.RequireValue(strconv.Unquote(literal.Value))(t))
				slices.Sort(valuesByType[typeName])
			}
		}
	}
	return valuesByType
}

func TestOpenAPIDocument_EnumFields_ListEveryConstant(t *testing.T) {
	var document struct {
		Components struct {
			Schemas map[string]struct {
				Properties map[string]struct{ Enum []string }
			}
		}
	}
	testutil.RequireNoError(t, json.Unmarshal(api.GetOpenAPIDocument(), &document))
	constants := listConstantsByType(t)
	for field, typeName := range map[string]string{"Problem.code": "Code", "Delivery.reason": "Reason", "Replay.reason": "Reason",
		"Delivery.lastFailure": "Failure", "Attempt.failure": "Failure", "Destination.disabledReason": "DisabledReason", "Destination.kind": "Kind"} {
		schemaName, propertyName, _ := strings.Cut(field, ".")
		actual := slices.Sorted(slices.Values(document.Components.Schemas[schemaName].Properties[propertyName].Enum))
		if len(actual) == 0 || !slices.Equal(actual, constants[typeName]) {
			t.Errorf("enum of %s=%v, expected every %s: %v", field, actual, typeName, constants[typeName])
		}
	}
}

func TestServeOpenAPIDocument_EachCaller_SeesOnlyPermittedCatalogEntries(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, func(c *server.Config) { c.Profile = "general" }, st.WithCatalog(t, `
profiles:
  general: {extends: standard, event: {generalId: $id, data: $data}}
  private: {extends: standard, event: {privateId: $id, data: $data}}
eventTypes:
  order.paid: {schema: {required: [catalogTotal]}}`))
	testutil.RequireValue(s.Client.SetTenant(t.Context(), "owner", tidings.TenantChange{Profile: new("private")}))(t)
	const noKey = "Authorization: "
	adminKey := formatBearerHeader(s.AdminKey)
	ownerKey := formatBearerHeader(createKey(t, s, "owner", tidings.RoleReader))
	otherKey := formatBearerHeader(createKey(t, s, "other", tidings.RoleReader))
	for i, test := range []struct {
		header, query  string
		expectedStatus int
		expectedFields []string
	}{
		{adminKey, "", http.StatusOK, []string{"generalId", "catalogTotal"}},
		{adminKey, "?profile=private", http.StatusOK, []string{"privateId", "catalogTotal"}},
		{adminKey, "?profile=foreshock", http.StatusOK, []string{"event_id", "catalogTotal"}},
		{adminKey, "?tenant=owner", http.StatusOK, []string{"privateId", "catalogTotal"}},
		{adminKey, "?profile=missing", http.StatusNotFound, nil},
		{ownerKey, "", http.StatusOK, []string{"privateId", "catalogTotal"}},
		{otherKey, "?profile=private", http.StatusNotFound, nil},
		{noKey, "", http.StatusOK, nil},
		{noKey, "?profile=foreshock", http.StatusOK, []string{"event_id"}},
		{noKey, "?profile=private", http.StatusUnauthorized, nil},
		{formatBearerHeader("invalid"), "", http.StatusUnauthorized, nil},
	} {
		response := s.SendRequest("GET /openapi.json"+test.query, "", test.header)
		fields := slices.DeleteFunc([]string{"generalId", "privateId", "event_id", "catalogTotal"}, func(name string) bool { return !strings.Contains(response.Body, name) })
		if response.Status != test.expectedStatus || !slices.Equal(fields, test.expectedFields) {
			t.Errorf("case %d: status=%d fields=%v, expected status=%d fields=%v", i, response.Status, fields, test.expectedStatus, test.expectedFields)
		}
	}
}
