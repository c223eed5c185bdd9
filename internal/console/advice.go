package console

import (
	"fmt"
	"net/http"

	"github.com/tidings/tidings"
)

// An advice is the customer-facing explanation of a failure, and how to fix it.
type advice struct{ Cause, Remedy string }

var adviceByFailure = map[tidings.Failure]advice{
	tidings.FailureTimeout: {"The receiver did not respond in time",
		"Respond with a 2xx status as soon as the event is stored, and do slow work afterwards. A firewall that drops packets has the same effect."},
	tidings.FailureDNS: {"The host name could not be found",
		"Check the spelling of the URL, and that the name has a record in public DNS."},
	tidings.FailureRefused: {"Nothing is listening at that address",
		"Check that the receiver is running, and that the URL has the right port."},
	tidings.FailureConnection: {"The connection closed before a response arrived",
		"Look for a crash or a restart in the logs of the receiver, and of any proxy in front of it."},
	tidings.FailureTLS: {"The TLS handshake failed",
		"Check that the port serves HTTPS with TLS 1.2 or later and, if it requires a client certificate, that the destination has one."},
	tidings.FailureCertificateExpired: {"The receiver's certificate has expired",
		"Renew the certificate, and reload the server that presents it."},
	tidings.FailureCertificateNotYetValid: {"The receiver's certificate is not valid yet",
		"Its validity period starts in the future. Wait until then, or install a certificate that is valid now."},
	tidings.FailureCertificate: {"The receiver's certificate is not trusted",
		"It must be for this host name, and come with its intermediate certificates. For a private certificate authority, add its certificate under Authentication."},
	tidings.FailureBlocked: {"The address is not public",
		"The host resolves to a private or reserved network, so nothing was sent. Use a public address, or ask the operator to allow that network."},
	tidings.FailureToken: {"No OAuth2 token could be fetched",
		"Check the token URL, the client ID and secret, and the scopes under Authentication."},
	tidings.FailureTemplate: {"The template could not be applied",
		"Nothing was sent. Correct or remove the destination's template, and replay."},
	tidings.FailureProxy: {"The sender's own proxy failed",
		"Nothing is wrong with the receiver. If this continues, contact the operator."},
	tidings.FailureBroker: {"The service did not accept the message",
		"The attempt shows its reason. Check that the topic, stream, queue or bucket exists, and that the credentials may write to it."},
	tidings.FailureInterrupted: {"The sender stopped during the attempt",
		"Nothing is wrong with the receiver, and no retry was counted. The event may arrive twice."},
}

// adviceByReason covers the reasons that are more specific than the last attempt's result.
var adviceByReason = map[tidings.Reason]advice{
	tidings.UnsafeURL: adviceByFailure[tidings.FailureBlocked],
	tidings.Gone: {"The receiver reported that it is permanently gone",
		"The destination was therefore disabled. Correct its URL, enable it, and replay the failed deliveries."},
	tidings.Rejected: {"The service rejected the message",
		"Its response gives the reason. The same message would be rejected again, so it was not retried."},
	tidings.Suppressed: {"The event reveals a suppressed subject",
		"It was withheld on purpose, and cannot be replayed."},
	tidings.DestinationDisabled: {"The destination was disabled",
		"Enable it, and then replay the failed deliveries."},
	tidings.PauseExpired: {"The destination was paused for too long",
		"Resume it, and then replay the failed deliveries."},
	tidings.DestinationDeleted: {"The destination was deleted",
		"To get the event elsewhere, add a destination and replay the events that it is missing."},
	tidings.DestinationCorrupt: {"The stored destination is corrupt",
		"Nothing was sent. Edit it, enter its URL and credentials again, and replay."},
	tidings.ProfileMismatch: {"The destination's profile would drop part of the event",
		"Nothing was sent. Change the destination to a profile that sends all of the data, and replay."},
	tidings.EventErased: {"The event's data was erased",
		"It was erased on purpose, and cannot be replayed."},
	tidings.TemplateFailed: adviceByFailure[tidings.FailureTemplate],
	tidings.EventCorrupt: {"The stored event is corrupt",
		"Nothing was sent. It has to be published again: contact the operator."},
}

func getStatusAdvice(status int) advice {
	cause := fmt.Sprintf("The receiver responded with %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusNotModified:
		return advice{cause, "Only a 2xx status counts as delivered. A cache in front of the receiver may have responded instead of it."}
	case status/100 == 3:
		return advice{"The receiver responded with a redirect",
			"Redirects are never followed. Set the destination's URL to the final address: often only a slash or www. is missing."}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return advice{cause, "Check that it has the current signing secret, verifies the raw bytes of the body, and needs no login or CSRF token on this path."}
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return advice{cause, "Check the path of the URL, and that it accepts POST requests."}
	case status == http.StatusRequestEntityTooLarge:
		return advice{cause, "Raise the limit on request bodies in the receiver, or in the proxy in front of it."}
	case status == http.StatusTooManyRequests:
		return advice{cause, "It is receiving requests faster than it accepts them. Set a rate limit on the destination."}
	case status >= http.StatusInternalServerError:
		return advice{cause, "The error is in the receiver or behind its proxy. Its response, and its logs at the time of the attempt, should give details."}
	default:
		return advice{cause, "Only a 2xx status counts as delivered. Its response may explain why it rejected the request."}
	}
}

// isReplayable reports whether a replay of d can be sent once its destination is active.
func isReplayable(d tidings.Delivery) bool {
	return !d.Test && !d.Withheld && !d.DestinationDeleted && d.Reason != tidings.Suppressed && d.Reason != tidings.EventCorrupt
}

// getAdvice returns the zero advice if d has no failure. Its remedy names only actions that are still possible.
func getAdvice(d tidings.Delivery) advice {
	result := getFailureAdvice(d)
	switch {
	case result.Cause == "" || d.Reason == tidings.Suppressed || d.Reason == tidings.DestinationDeleted:
	case d.Withheld:
		result.Remedy = "Its event has since been withheld, because it reveals a suppressed subject. It cannot be replayed."
	case d.DestinationDeleted:
		result.Remedy = "Its destination has since been deleted, so it cannot be replayed."
	case d.Reason == tidings.RetriesExhausted:
		result.Remedy += " No retries are left: replay it after fixing the cause."
	}
	return result
}

func getFailureAdvice(d tidings.Delivery) advice {
	if reasonAdvice, ok := adviceByReason[d.Reason]; ok {
		return reasonAdvice
	}
	if d.State == tidings.Succeeded || d.LastStatus/100 == 2 {
		return advice{}
	}
	if d.LastStatus != 0 {
		return getStatusAdvice(d.LastStatus)
	}
	return adviceByFailure[d.LastFailure]
}
