package api

import (
	"cmp"
	"net/http"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
)

const profileParameter = "profile"

// A documentVariant selects one OpenAPI document.
type documentVariant struct {
	profile       *profile.Profile // nil: events have no schema
	hasEventTypes bool
}

type encodedDocument struct {
	content           []byte
	eventTypeRevision int64
}

func (rt *router) serveOpenAPIDocument(w http.ResponseWriter, r *http.Request) {
	variant, err := rt.selectDocumentVariant(r)
	if err != nil {
		rt.writeProblem(w, err)
		return
	}
	catalog := rt.Service.GetCatalog()
	revision := catalog.GetEventTypeRevision()
	cached, _ := rt.documentsByVariant.Load(variant)
	document, ok := cached.(encodedDocument)
	if !ok || (variant.hasEventTypes && document.eventTypeRevision != revision) {
		var types []tidings.EventType
		if variant.hasEventTypes {
			types = catalog.ListEventTypes()
		}
		document = encodedDocument{buildOpenAPIDocument(variant.profile, types), revision}
		rt.documentsByVariant.Store(variant, document)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Vary", "Authorization")
	_, _ = w.Write(document.content)
}

// selectDocumentVariant reveals nothing from the operator's catalog to a request that has no key.
func (rt *router) selectDocumentVariant(r *http.Request) (documentVariant, error) {
	query := r.URL.Query()
	name := query.Get(profileParameter)
	if _, err := httpapi.ParseBearerToken(r); err != nil {
		builtin, ok := profile.GetBuiltin(cmp.Or(name, rt.Service.GetTenantDefaults().Profile))
		if !ok && name != "" {
			return documentVariant{}, domain.NewProblem(tidings.CodeUnauthorized, "a profile that is not built in requires the header Authorization: Bearer KEY")
		}
		return documentVariant{profile: builtin}, nil
	}
	caller, err := rt.authenticateRequest(r)
	if err != nil {
		return documentVariant{}, err
	}
	request := &httpapi.Request{Request: r, Caller: caller, Query: query}
	if err := scopeCallerToTenant(request); err != nil {
		return documentVariant{}, err
	}
	visible, err := rt.Service.GetVisibleProfile(r.Context(), request.Caller, name)
	return documentVariant{profile: visible, hasEventTypes: true}, err
}
