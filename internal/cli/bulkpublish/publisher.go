// Package bulkpublish publishes a file of events of any size in batches. An interrupted run can be resumed without
// duplicates.
package bulkpublish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidings/tidings"
)

const (
	maxBatchEvents = 1000
	maxBatchBytes  = 1 << 20
	// batchFlushDelay is how long a partial batch waits for more input.
	batchFlushDelay = 200 * time.Millisecond
	// rateLimitBackoff is the delay before a rate-limited request is retried.
	rateLimitBackoff = time.Second
)

// A Summary counts the events that the server has acknowledged.
type Summary struct {
	Published int `json:"published"`
	// Skipped counts the events that the server reported as duplicates.
	Skipped int `json:"skipped"`
	// Deliveries counts the deliveries created for the published events.
	Deliveries int    `json:"deliveries"`
	LastID     string `json:"lastId,omitzero"`
	RunID      string `json:"runId"`
}

// A Publisher publishes one file.
type Publisher struct {
	Client *tidings.Client
	Run    Run
	// OnProgress, if set, is called after each batch.
	OnProgress func(Summary)

	summary Summary
}

// PublishFile publishes the events of file in order. It stops at the first invalid event, after publishing all preceding
// ones.
func (p *Publisher) PublishFile(ctx context.Context, file io.Reader) (Summary, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.summary.RunID = p.Run.ID
	results := make(chan readResult)
	go streamEntries(ctx, file, p.Run, results)
	for {
		batch, inputErr := collectBatch(ctx, results)
		if err := p.publishBatch(ctx, batch); err != nil {
			return p.summary, err
		}
		if errors.Is(inputErr, io.EOF) {
			return p.summary, nil
		} else if inputErr != nil {
			return p.summary, inputErr
		}
	}
}

type readResult struct {
	entry
	err error
}

// streamEntries runs in its own goroutine, because a read from a pipe can block indefinitely.
func streamEntries(ctx context.Context, file io.Reader, run Run, results chan<- readResult) {
	sendResult := func(r readResult) bool {
		select {
		case results <- r:
			return r.err == nil
		case <-ctx.Done():
			return false
		}
	}
	for e, err := range readEntries(file) {
		e.ID = run.deriveEventID(e)
		if !sendResult(readResult{e, err}) {
			return
		}
	}
	sendResult(readResult{err: io.EOF})
}

// collectBatch returns the next batch. inputErr is not nil if the input has ended.
func collectBatch(ctx context.Context, results <-chan readResult) (batch []entry, inputErr error) {
	var flushTimer <-chan time.Time
	for batchBytes := 0; len(batch) < maxBatchEvents && batchBytes < maxBatchBytes; {
		select {
		case r := <-results:
			if r.err != nil {
				return batch, r.err
			}
			batch = append(batch, r.entry)
			batchBytes += len(r.source)
			if flushTimer == nil {
				flushTimer = time.After(batchFlushDelay)
			}
		case <-flushTimer:
			return batch, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return batch, nil
}

func (p *Publisher) publishBatch(ctx context.Context, batch []entry) error {
	if len(batch) == 0 {
		return nil
	}
	receipts, err := p.publishWithBackoff(ctx, batch)
	problem, isProblem := errors.AsType[*tidings.Problem](err)
	if !isProblem {
		p.recordReceipts(receipts)
		return err
	}
	if i, eventProblem, found := findInvalidEventIndex(problem); found && i < len(batch) {
		if err := p.publishBatch(ctx, batch[:i]); err != nil {
			return err
		}
		return batch[i].wrapWithPosition(eventProblem)
	}
	half := len(batch) / 2
	switch {
	case problem.Status != http.StatusRequestEntityTooLarge:
		return err
	case half == 0:
		return batch[0].wrapWithPosition(err)
	default: // the server or a proxy has a lower body size limit
		if err := p.publishBatch(ctx, batch[:half]); err != nil {
			return err
		}
		return p.publishBatch(ctx, batch[half:])
	}
}

// publishWithBackoff retries while the server responds with rate_limited, which is likely for a large file.
func (p *Publisher) publishWithBackoff(ctx context.Context, batch []entry) ([]tidings.Receipt, error) {
	events := make([]tidings.Event, len(batch))
	for i, e := range batch {
		events[i] = e.Event
	}
	for {
		receipts, err := p.Client.PublishBatch(ctx, events)
		if err == nil && len(receipts) != len(events) {
			return nil, fmt.Errorf("sent %d events but received %d receipts: the response is not from a Tidings server", len(events), len(receipts))
		}
		if !tidings.HasCode(err, tidings.CodeRateLimited) {
			return receipts, err
		}
		select {
		case <-time.After(rateLimitBackoff):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *Publisher) recordReceipts(receipts []tidings.Receipt) {
	for _, receipt := range receipts {
		p.summary.LastID = receipt.ID
		if receipt.Duplicate {
			p.summary.Skipped++
		} else {
			p.summary.Published++
			p.summary.Deliveries += receipt.Deliveries
		}
	}
	if p.OnProgress != nil {
		p.OnProgress(p.summary)
	}
}

// findInvalidEventIndex returns the batch index that problem.Field refers to, and a copy of problem without that index
// prefix.
func findInvalidEventIndex(problem *tidings.Problem) (index int, eventProblem *tidings.Problem, found bool) {
	var parsedIndex uint16
	if scannedCount, _ := fmt.Sscanf(problem.Field, "events[%d]", &parsedIndex); scannedCount == 0 {
		return 0, nil, false
	}
	eventProblem, fieldPrefix := new(*problem), fmt.Sprintf("events[%d].", parsedIndex)
	eventProblem.Field, eventProblem.Detail = strings.TrimPrefix(eventProblem.Field, fieldPrefix), strings.TrimPrefix(eventProblem.Detail, fieldPrefix)
	return int(parsedIndex), eventProblem, true
}
