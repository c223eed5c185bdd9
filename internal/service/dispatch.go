package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/store"
)

// GetDispatch returns the stored state of dispatch.
func (s *Service) GetDispatch(ctx context.Context, caller auth.Caller) (tidings.Dispatch, error) {
	if err := caller.RequirePermission(auth.AccessAllTenants); err != nil {
		return tidings.Dispatch{}, err
	}
	isPaused, err := s.newReader(ctx, caller).IsDispatchPaused()
	return tidings.Dispatch{Paused: isPaused}, err
}

// ResumeDispatch ends the pause that follows a restore. It does nothing if dispatch is not paused.
func (s *Service) ResumeDispatch(ctx context.Context, caller auth.Caller) (tidings.Dispatch, error) {
	defer s.node.RefreshDispatchPause()
	return runMutation(ctx, s, caller, mutation[tidings.Dispatch]{
		action:     "dispatch.resume",
		permission: auth.OperateServer,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (tidings.Dispatch, error) {
			tx.SetDispatchPaused(false)
			return tidings.Dispatch{}, nil
		},
	})
}
