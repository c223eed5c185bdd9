package console

import "github.com/tidings/tidings"

// A badge is a short, colored status label.
type badge struct{ Label, ToneClass string }

// The CSS classes that set the color of a badge.
const (
	toneSuccess = "tone-success"
	toneWarning = "tone-warning"
	toneError   = "tone-error"
	toneNeutral = "tone-neutral"
)

func getHealthBadge(d tidings.Destination) badge {
	switch {
	case d.State == tidings.Disabled:
		return badge{"Disabled", toneError}
	case d.State == tidings.Paused:
		return badge{"Paused", toneNeutral}
	case !d.NotBefore.IsZero():
		return badge{"Backing off", toneWarning}
	case !d.FailingSince.IsZero():
		return badge{"Failing", toneError}
	default:
		return badge{"Active", toneSuccess}
	}
}

func getJobBadge(state tidings.JobState) badge {
	tones := map[tidings.JobState]string{tidings.Running: toneWarning, tidings.Done: toneSuccess, tidings.Cancelled: toneNeutral}
	return badge{formatLabel(state), tones[state]}
}

// getReplayBadge reports the outcome of a replay's deliveries, because its state says only that they were queued.
func getReplayBadge(replay tidings.Replay) badge {
	switch {
	case replay.State != tidings.Done:
		return getJobBadge(replay.State)
	case replay.Pending > 0:
		return badge{"Sending", toneWarning}
	case replay.Failed > 0 && replay.Succeeded > 0:
		return badge{"Partly failed", toneError}
	case replay.Failed > 0:
		return badge{"Failed", toneError}
	case replay.Succeeded > 0:
		return badge{"Succeeded", toneSuccess}
	default:
		return badge{"Done", toneNeutral}
	}
}

func getDeliveryBadge(d tidings.Delivery) badge {
	switch {
	case d.State == tidings.Succeeded:
		return badge{"Succeeded", toneSuccess}
	case d.State == tidings.Failed && d.Dismissed:
		return badge{"Dismissed", toneNeutral}
	case d.State == tidings.Failed:
		return badge{"Failed", toneError}
	case d.BlockedBy != "":
		return badge{"Waiting", toneNeutral}
	case d.AttemptCount > 0:
		return badge{"Retrying", toneWarning}
	default:
		return badge{"Pending", toneNeutral}
	}
}
