package console

import (
	"net/http"
	"net/url"
	"strings"
)

const noticeParameter = "done"

// noticesByKey holds the confirmations shown after a redirect. The URL contains only the key, so a crafted link cannot inject text.
var noticesByKey = map[string]string{
	"saved":             "Your changes are saved.",
	"added":             "The destination is added. Send a test to check that it works.",
	"active":            "The destination is active. Its pending deliveries no longer wait for their next retry.",
	"already-active":    "The destination was already active, so no retry was rescheduled.",
	"paused":            "The destination is paused. Its deliveries wait until you resume it.",
	"disabled":          "The destination is disabled. Its new deliveries fail, and can be replayed later.",
	"deleted":           "It is deleted.",
	"replayed":          "The delivery is queued again.",
	"already-delivered": "Already delivered. Nothing was sent again.",
	"already-queued":    "The delivery was already queued. Nothing was changed.",
	"dismissed":         "The delivery is dismissed. You can still replay it.",
	"suppressed":        "The suppression is active.",
	"erased":            "The suppression is active, and the stored data about the subject is erased.",
	"erasing":           "The suppression is active. The stored data about the subject is being erased.",
	"reversed":          "The suppression is reversed. Events that were withheld stay withheld.",
	"data-erased":       "The event's data is erased.",
	"revoked":           "The key is revoked.",
	"dispatch-resumed":  "Dispatch is resumed on every node.",
	"source-dismissed":  "The source's invalid messages are dismissed.",
	"partly-dismissed":  "Some of the messages are dismissed. Repeat this to dismiss the others.",
	"signed-out":        "You are signed out.",
}

func (rc *requestContext) GetNotice() string {
	return noticesByKey[rc.r.URL.Query().Get(noticeParameter)]
}

// redirectTo sends a 303 response, with no notice. It returns nil, so that a handler can return its result.
func (rc *requestContext) redirectTo(location string) error {
	return rc.redirectWithNotice(location, "")
}

// redirectWithNotice is redirectTo for a page that then shows the notice for noticeKey.
func (rc *requestContext) redirectWithNotice(location, noticeKey string) error {
	path, rawQuery, _ := strings.Cut(location, "?")
	query, _ := url.ParseQuery(rawQuery) // malformed parameters are dropped
	rc.w.Header().Set("Location", path+encodeQuery(query, []string{noticeParameter, noticeKey}))
	rc.w.WriteHeader(http.StatusSeeOther)
	return nil
}
