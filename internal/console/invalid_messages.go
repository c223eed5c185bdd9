package console

import (
	"encoding/base64"

	"github.com/tidings/tidings"
)

// maxDismissalBatches bounds the duration of one request.
const maxDismissalBatches = 100

func (rc *requestContext) showInvalidMessages() error {
	query := tidings.InvalidMessageQuery{Paging: rc.getPaging(), Source: rc.Form.GetValue("source")}
	page, err := rc.service.ListInvalidMessages(rc.getContext(), rc.caller, query)
	if err := rc.handleFilterError(err); err != nil {
		return err
	}
	return rc.renderPage("invalid-messages", page)
}

type invalidMessageData struct {
	Message tidings.InvalidMessage
	Body    []byte // in Base64 if Message.BodyBase64 is set
}

func (rc *requestContext) showInvalidMessage() error {
	message, err := rc.service.GetInvalidMessage(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	return rc.renderPage("invalid-message", invalidMessageData{message, base64.StdEncoding.AppendEncode([]byte(message.Body), message.BodyBase64)})
}

func (rc *requestContext) dismissInvalidMessage() error {
	if err := rc.service.DismissInvalidMessage(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/invalid-messages"), "deleted")
}

func (rc *requestContext) dismissSourceMessages() error {
	input := tidings.SourceDismissal{Source: rc.Form.GetValue("source")}
	listURL := rc.BuildScopedURL("/invalid-messages", "source", input.Source)
	for range maxDismissalBatches {
		result, err := rc.service.DismissInvalidMessages(rc.getContext(), rc.caller, input)
		if err != nil {
			return err
		}
		if !result.HasMore {
			return rc.redirectWithNotice(listURL, "source-dismissed")
		}
	}
	return rc.redirectWithNotice(listURL, "partly-dismissed")
}
