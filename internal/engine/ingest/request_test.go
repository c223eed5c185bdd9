package ingest

import (
	"errors"
	"sync"
	"testing"

	"github.com/tidings/tidings/internal/store"
)

func TestCompleteRequests_PermanentErrorAfterUnstoredRequest_KeepsLaterOnesUnstored(t *testing.T) {
	errPermanent := errors.New("constraint violation")
	for previousErr, expected := range map[error]error{errNeedsFilterMatches: errNeedsFilterMatches, store.ErrUnavailable: store.ErrUnavailable, nil: errPermanent} {
		request := &PublishRequest{previous: &PublishRequest{Err: previousErr}, done: &sync.WaitGroup{}}
		request.done.Add(1)
		completeRequests([]*PublishRequest{request}, errPermanent)
		if !errors.Is(request.Err, expected) {
			t.Errorf("previous error=%v: error=%v, expected %v", previousErr, request.Err, expected)
		}
	}
}
