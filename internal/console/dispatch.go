package console

// IsDispatchPaused reports whether the page shows the operator that dispatch is paused.
// It ignores a read error, so that an error page can still be rendered.
func (rc *requestContext) IsDispatchPaused() bool {
	dispatch, _ := rc.service.GetDispatch(rc.getContext(), rc.caller)
	return dispatch.Paused
}

func (rc *requestContext) resumeDispatch() error {
	if _, err := rc.service.ResumeDispatch(rc.getContext(), rc.caller); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/"), "dispatch-resumed")
}
