package console

import (
	"context"
	"io"

	"github.com/tidings/tidings/internal/platform/fairshare"
)

const (
	// maxUnchargedFormBytes is about the memory overhead of a connection.
	maxUnchargedFormBytes = 16 << 10
	// formCopyCount is the number of copies of a form that parsing and validating it allocate.
	formCopyCount = 4
)

// A chargedBody charges a form to memory as it arrives, so that a length that is declared and not sent costs nothing.
type chargedBody struct {
	io.ReadCloser
	ctx       context.Context
	memory    *fairshare.Lease[string]
	byteCount int
}

func (b *chargedBody) Read(p []byte) (int, error) {
	byteCount, err := b.ReadCloser.Read(p)
	if b.byteCount += byteCount; b.byteCount > maxUnchargedFormBytes {
		if err := b.memory.ResizeAmount(b.ctx, formCopyCount*b.byteCount); err != nil {
			return byteCount, err
		}
	}
	return byteCount, err
}
