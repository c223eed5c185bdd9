package console

import "github.com/tidings/tidings"

// GetKeysPath returns the path of the page on which the caller manages keys.
func (rc *requestContext) GetKeysPath() string {
	if rc.IsOperator() {
		return "/keys"
	}
	return "/reader-keys"
}

func (rc *requestContext) showReaderKeys() error {
	page, err := rc.service.ListReaderKeys(rc.getContext(), rc.caller, rc.getPaging())
	if err != nil {
		return err
	}
	return rc.renderPage("reader-keys", page)
}

func (rc *requestContext) createReaderKey() error {
	newKey := tidings.NewReaderKey{Description: rc.Form.GetValue("description"), ExpiresAt: rc.Form.parseTime("expiresAt")}
	if rc.Form.problem != nil {
		return rc.showReaderKeys()
	}
	key, err := rc.service.CreateReaderKey(rc.getContext(), rc.withIdempotencyKey(rc.caller), newKey)
	if err != nil {
		return rc.handleFormError(err, rc.showReaderKeys)
	}
	return rc.renderPage("key", key)
}

func (rc *requestContext) revokeReaderKey() error {
	if err := rc.service.RevokeReaderKey(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/reader-keys"), "revoked")
}
