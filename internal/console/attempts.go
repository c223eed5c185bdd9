package console

import "github.com/tidings/tidings"

func (rc *requestContext) showAttempts() error {
	page, err := rc.service.ListAttempts(rc.getContext(), rc.caller, tidings.AttemptQuery{Paging: rc.getPaging(),
		Destination: rc.Form.GetValue("destination"), Event: rc.Form.GetValue("event"), Outcome: tidings.DeliveryState(rc.Form.GetValue("outcome"))})
	if err := rc.handleFilterError(err); err != nil {
		return err
	}
	return rc.renderPage("attempts", page)
}
