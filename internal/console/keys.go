package console

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/service"
)

func (rc *requestContext) showKeys() error {
	page, err := rc.service.ListApplicableKeys(rc.getContext(), rc.caller, rc.getPaging())
	if err != nil {
		return err
	}
	return rc.renderPage("keys", page)
}

func (rc *requestContext) createKey() error {
	newKey := tidings.NewKey{
		Role: tidings.Role(rc.Form.GetValue("role")), Description: rc.Form.GetValue("description"), ExpiresAt: rc.Form.parseTime("expiresAt"),
	}
	caller, err := service.ScopeToTenant(rc.getUnscopedCaller(), rc.Form.GetValue("tenant"))
	if err != nil {
		return rc.handleFormError(err, rc.showKeys)
	}
	if caller.Tenant == "" && auth.RequiresTenant(newKey.Role) {
		rc.Form.addFieldError("tenant", "is required for a %s key", newKey.Role)
	}
	if rc.Form.problem != nil {
		return rc.showKeys()
	}
	key, err := rc.service.CreateKey(rc.getContext(), rc.withIdempotencyKey(caller), newKey)
	if err != nil {
		return rc.handleFormError(err, rc.showKeys)
	}
	return rc.renderPage("key", key)
}

func (rc *requestContext) revokeKey() error {
	if err := rc.service.RevokeKey(rc.getContext(), rc.getUnscopedCaller(), rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/keys"), "revoked")
}
