package console

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

type alertEmailData struct {
	IsEnabled, IsForOperator bool
	Addresses                []string
	TestResult               *tidings.TestEmailResult
}

// getAlertEmailTenant returns the tenant whose addresses the page shows. With no tenant selected, they are the operator's.
func (rc *requestContext) getAlertEmailTenant() string {
	return cmp.Or(rc.GetTenant(), tidings.OperatorTenant)
}

func (rc *requestContext) showAlertEmail() error { return rc.renderAlertEmail(nil) }

// loadAlertEmails returns no addresses if the tenant does not exist yet.
func (rc *requestContext) loadAlertEmails() ([]string, error) {
	tenant, err := rc.service.GetTenant(rc.getContext(), rc.caller, rc.getAlertEmailTenant())
	return tenant.AlertEmails, rc.ignoreErrorCode(err, tidings.CodeNotFound)
}

func newAlertEmailForm(addresses []string) *form {
	return newEditForm(url.Values{"alertEmails": {strings.Join(addresses, "\n")}})
}

func (rc *requestContext) renderAlertEmail(testResult *tidings.TestEmailResult) error {
	addresses, err := rc.loadAlertEmails()
	if err != nil {
		return err
	}
	if !rc.r.PostForm.Has("alertEmails") {
		rc.Form.values = newAlertEmailForm(addresses).values
		rc.Form.values.Set("to", rc.r.PostForm.Get("to"))
	}
	return rc.renderPage("alert-email", alertEmailData{IsEnabled: rc.service.IsEmailEnabled(), IsForOperator: rc.getAlertEmailTenant() == tidings.OperatorTenant,
		Addresses: addresses, TestResult: testResult})
}

func (rc *requestContext) updateAlertEmails() error {
	storedAddresses, err := rc.loadAlertEmails()
	if err != nil {
		return err
	}
	rc.Form.mergeConcurrentChanges(newAlertEmailForm(storedAddresses))
	if rc.Form.problem != nil {
		return rc.showAlertEmail()
	}
	caller := rc.caller
	caller.Tenant = rc.getAlertEmailTenant()
	addresses := strings.FieldsFunc(rc.Form.GetValue("alertEmails"), func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	for _, address := range addresses {
		if !domain.IsEmailAddress(address) {
			rc.Form.addFieldError("alertEmails", "%.80q is not an address such as ops@example.com", address)
			return rc.showAlertEmail()
		}
	}
	if err := rc.service.SetAlertEmails(rc.getContext(), caller, addresses); err != nil {
		return rc.handleFormError(err, rc.showAlertEmail)
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/alert-email"), "saved")
}

func (rc *requestContext) sendTestEmail() error {
	result, err := rc.service.SendTestEmail(rc.getContext(), rc.withIdempotencyKey(rc.caller), tidings.TestEmail{To: rc.Form.GetValue("to")})
	if err != nil {
		return rc.handleFormError(err, rc.showAlertEmail)
	}
	return rc.renderAlertEmail(&result)
}
