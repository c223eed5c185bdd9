package svix

import (
	"cmp"
	"encoding/binary"
	"time"
	"uuid"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
)

const maxRecoveryRange = 14 * 24 * time.Hour

type taskOut struct {
	ID        string    `json:"id"`
	Status    string    `json:"status"`
	Task      string    `json:"task"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// recoverFailed resends the endpoint's failed messages.
func (a *adapter) recoverFailed(r *request, in tidings.TimeRange) (taskOut, error) {
	if !in.Since.IsZero() && cmp.Or(in.Until, a.Service.GetTime()).Sub(in.Since) > maxRecoveryRange+maxClockSkew {
		return taskOut{}, newFieldError("body.since", "must be at most 14 days before until")
	}
	return a.startReplay(r, "endpoint.recover", in, tidings.IncludeFailed, domain.ReplayFilter{})
}

// replayMissing sends the messages that match the endpoint, but were never sent to it.
func (a *adapter) replayMissing(r *request, in tidings.TimeRange) (taskOut, error) {
	return a.startReplay(r, "endpoint.replay", in, tidings.IncludeAll, domain.ReplayFilter{Subset: domain.ReplayUnsent})
}

type bulkReplayIn struct {
	tidings.TimeRange
	EventTypes      []string         `json:"eventTypes"`
	Channel         string           `json:"channel"`
	Status          *messageStatus   `json:"status"`
	StatusCodeClass unsupportedField `json:"statusCodeClass"`
	Tag             unsupportedField `json:"tag"`
}

// replayInBulk resends the endpoint's messages that have succeeded or failed.
func (a *adapter) replayInBulk(r *request, in bulkReplayIn) (taskOut, error) {
	events, err := buildEventFilter("body.eventTypes", in.EventTypes, "body.channel", in.Channel)
	if err != nil {
		return taskOut{}, err
	}
	include, subset := tidings.IncludeAll, domain.ReplayRouted
	switch {
	case in.Status == nil:
	case *in.Status == statusSuccess:
		subset = domain.ReplaySucceeded
	case *in.Status == statusFail:
		include = tidings.IncludeFailed
	default:
		return taskOut{}, newFieldError("body.status", "must be %d (success) or %d (fail): other messages are still being sent", statusSuccess, statusFail)
	}
	return a.startReplay(r, "endpoint.bulk-replay", in.TimeRange, include, domain.ReplayFilter{Events: events, Subset: subset})
}

func (a *adapter) startReplay(r *request, task string, timeRange tidings.TimeRange, include tidings.Include, filter domain.ReplayFilter) (taskOut, error) {
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return taskOut{}, err
	}
	replay, err := a.Service.StartFilteredReplay(r.Context(), r.Caller,
		tidings.ReplayRange{Since: timeRange.Since, Until: timeRange.Until, Destination: id, Include: include}, filter)
	if err != nil {
		return taskOut{}, err
	}
	replayID, err := uuid.Parse(replay.ID)
	taskID := svixid.Bits{encodeTime(replay.CreatedAt)[0], binary.BigEndian.Uint64(replayID[:]), binary.BigEndian.Uint64(replayID[8:])}
	return taskOut{ID: taskID.FormatID(taskPrefix), Status: "running", Task: task, UpdatedAt: replay.CreatedAt}, err
}
