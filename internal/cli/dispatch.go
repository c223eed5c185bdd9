package cli

type dispatchCommand struct {
	sessionFlags
	Show   dispatchShow   `cmd:"" default:"withargs" help:"Show whether dispatch is paused."`
	Resume dispatchResume `cmd:"" help:"Resume dispatch on every node."`
}

type dispatchShow struct{}

func (*dispatchShow) Run(s *session) error { return s.printResult(s.client.Dispatch(s.ctx)) }

type dispatchResume struct{}

func (*dispatchResume) Run(s *session) error { return s.printResult(s.client.ResumeDispatch(s.ctx)) }
