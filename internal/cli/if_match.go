package cli

import (
	"context"

	"github.com/tidings/tidings"
)

type ifMatchFlag struct {
	IfMatch *string `placeholder:"ETAG" help:"Fail unless the resource still has this etag, which show prints."`
}

func (f ifMatchFlag) addPrecondition(ctx context.Context) context.Context {
	if f.IfMatch == nil {
		return ctx
	}
	return tidings.WithIfMatch(ctx, *f.IfMatch)
}
