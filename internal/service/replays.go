package service

import (
	"cmp"
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/maintenance"
	"github.com/tidings/tidings/internal/store"
)

// StartReplay starts a range replay.
func (s *Service) StartReplay(ctx context.Context, caller auth.Caller, replayRange tidings.ReplayRange) (tidings.Replay, error) {
	return s.StartFilteredReplay(ctx, caller, replayRange, domain.ReplayFilter{})
}

// StartFilteredReplay starts a range replay of only those deliveries that also match filter.
func (s *Service) StartFilteredReplay(ctx context.Context, caller auth.Caller, replayRange tidings.ReplayRange, filter domain.ReplayFilter) (tidings.Replay, error) {
	newID, input := domain.NewID(), replayRange
	replayRange.Include = cmp.Or(replayRange.Include, tidings.IncludeFailed)
	replayRange.Until = cmp.Or(replayRange.Until, s.GetTime())
	id, err := runMutation(ctx, s, caller, mutation[string]{
		action:     "replay.start",
		target:     newID,
		input:      input,
		permission: auth.SendDeliveries,
		tenantRule: auth.SelectTenantRule(replayRange.AllTenants),
		validate:   func() error { return validateReplayRange(caller, replayRange) },
		locks:      newTenantOrAllScope(caller.Tenant),
		apply: func(tx *store.Tx) (string, error) {
			return s.insertReplay(tx, newID, caller.Tenant, replayRange, filter)
		},
	})
	if err != nil {
		return tidings.Replay{}, err
	}
	runInitialStepsInline(func() (hasMore bool, err error) {
		err = s.runWriteStep(ctx, caller, func() (err error) {
			hasMore, err = s.maintenance.AdvanceReplay(ctx, caller.Tenant, id)
			return err
		})
		return hasMore, err
	})
	return s.GetReplay(ctx, caller, id)
}

func validateReplayRange(caller auth.Caller, replayRange tidings.ReplayRange) error {
	switch {
	case replayRange.Since.IsZero():
		return domain.NewValidationError("since", "is required: specify the time from which to replay")
	case !replayRange.Until.After(replayRange.Since):
		return domain.NewValidationError("since", "must be before the end of the range, which defaults to now")
	case replayRange.Reason != "" && replayRange.Include != tidings.IncludeFailed:
		return domain.NewValidationError("reason", "requires include: failed")
	case replayRange.Dismiss && replayRange.Include != tidings.IncludeFailed:
		return domain.NewValidationError("dismiss", "requires include: failed")
	case replayRange.IncludeDismissed && (replayRange.Include != tidings.IncludeFailed || replayRange.Dismiss):
		return domain.NewValidationError("includeDismissed", "requires include: failed, without dismiss")
	}
	if err := validateEnum("include", replayRange.Include, tidings.IncludeFailed, tidings.IncludeMissing, tidings.IncludePending, tidings.IncludeAll); err != nil {
		return err
	}
	if err := validateOptionalEnum("reason", replayRange.Reason, tidings.Reasons()...); err != nil {
		return err
	}
	return requireTenantForDestination(caller, replayRange.Destination)
}

func (s *Service) insertReplay(tx *store.Tx, id, tenantName string, replayRange tidings.ReplayRange, filter domain.ReplayFilter) (string, error) {
	tenant, err := getExistingTenant(tx.Reader, tenantName)
	if err != nil {
		return "", err
	}
	replay := store.Replay{TenantKey: tenant.Key, DoneSeq: domain.GetFirstSeqAt(replayRange.Since) - 1,
		ID: id, ReplayRange: replayRange, Filter: filter, State: tidings.Running, CreatedAt: s.GetTime()}
	if replayRange.Destination != "" {
		stored, err := tx.GetDestination(tenantName, replayRange.Destination)
		if err != nil {
			return "", err
		}
		if stored.Destination.State == tidings.Disabled && !replayRange.Dismiss {
			return "", domain.NewFieldProblem(tidings.CodeConflict, "destination", "is disabled: make it active first")
		}
		replay.DestinationKey = stored.Destination.Key
	}
	return replay.ID, tx.SaveReplay(replay)
}

// GetReplay returns a range replay and its progress.
func (s *Service) GetReplay(ctx context.Context, caller auth.Caller, id string) (tidings.Replay, error) {
	replay, err := getAuthorizedReplay(s.newReader(ctx, caller), caller, id)
	return toAPIReplay(replay), err
}

func getAuthorizedReplay(reader store.Reader, caller auth.Caller, id string) (store.Replay, error) {
	if err := caller.RequirePermission(auth.ReadDeliveries); err != nil {
		return store.Replay{}, err
	}
	replay, err := reader.GetReplay(id)
	if err == nil && !caller.CanAccessTenant(replay.Tenant) {
		return store.Replay{}, domain.NewNotFoundError("replay")
	}
	return replay, err
}

func toAPIReplay(replay store.Replay) tidings.Replay {
	switch {
	case replay.State == tidings.Done:
		replay.Progress = 1
	case replay.FirstSeq != 0:
		// Progress is measured from the first event, because since can be years before it.
		seqCount := max(1, maintenance.GetReplayEndSeq(replay)-replay.FirstSeq)
		replay.Progress = float64(replay.DoneSeq-replay.FirstSeq) / float64(seqCount)
	}
	return replay.Replay
}

// ListReplays lists range replays, newest first.
func (s *Service) ListReplays(ctx context.Context, caller auth.Caller, paging tidings.Paging) (page tidings.Page[tidings.Replay], err error) {
	pager, err := newAuthorizedPager("replays", caller, auth.ReadDeliveries, paging)
	if err != nil {
		return page, err
	}
	reader := s.newReader(ctx, caller)
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return page, err
	}
	replays, err := reader.ListReplays(tenant.Key, pager.after.Name, pager.limit+1)
	if err != nil {
		return page, err
	}
	return buildPage(pager, replays, func(replay store.Replay) (tidings.Replay, cursorPosition) {
		return toAPIReplay(replay), cursorPosition{Name: replay.ID}
	}), nil
}

// CancelReplay stops a range replay. The deliveries that it has already enqueued are still sent.
func (s *Service) CancelReplay(ctx context.Context, caller auth.Caller, id string) (tidings.Replay, error) {
	// The lock is the one that the replay's steps take. A missing replay is reported
	// in the transaction, because a repeated request may still have a stored response.
	locks := newTenantScope(caller.Tenant)
	if replay, err := getAuthorizedReplay(s.newReader(ctx, caller), caller, id); err == nil {
		locks = newTenantOrAllScope(replay.Tenant)
	} else if !isNotFound(err) {
		return tidings.Replay{}, err
	}
	return runMutation(ctx, s, caller, mutation[tidings.Replay]{
		action:     "replay.cancel",
		permission: auth.SendDeliveries,
		locks:      locks,
		apply: func(tx *store.Tx) (tidings.Replay, error) {
			replay, err := getAuthorizedReplay(tx.Reader, caller, id)
			if err != nil || replay.State != tidings.Running {
				return toAPIReplay(replay), err
			}
			replay.State = tidings.Cancelled
			return toAPIReplay(replay), tx.SaveReplay(replay)
		},
	})
}
