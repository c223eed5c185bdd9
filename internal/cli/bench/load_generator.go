package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidings/tidings"
)

const (
	responseDrainTimeout = time.Minute
	// failureBackoff prevents a busy loop while the server is unavailable.
	failureBackoff  = 50 * time.Millisecond
	maxProblemBytes = 4 << 10
)

// A loadGenerator publishes the events. It bypasses the Go client, which would validate and encode each payload with CPU
// time that the server may need, and would hide failures by retrying.
type loadGenerator struct {
	options       *Options
	url           string
	header        http.Header
	transport     *http.Transport
	getTenantName func(int) string
	padding       dataPadding
	tracker       *deliveryTracker
}

func newLoadGenerator(target Target, options *Options, getTenantName func(int) string, padding dataPadding, tracker *deliveryTracker) *loadGenerator {
	transport := target.Client.HTTP.Transport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.DisableCompression = options.Publishers, true
	return &loadGenerator{options: options, url: target.URL, transport: transport, getTenantName: getTenantName,
		padding: padding, tracker: tracker,
		header: http.Header{"Authorization": {"Bearer " + target.AdminKey}, "Content-Type": {"application/json"}}}
}

// runPublishers waits for in-flight requests even after ctx is cancelled, because a request that is processed after the
// cleanup would recreate its tenant.
func (g *loadGenerator) runPublishers(ctx context.Context) error {
	defer g.transport.CloseIdleConnections()
	requestCtx, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	group, publishCtx := errgroup.WithContext(ctx)
	publishCtx, stopPublishing := context.WithTimeout(publishCtx, g.options.Duration)
	defer stopPublishing()
	context.AfterFunc(publishCtx, func() { time.AfterFunc(responseDrainTimeout, cancelRequests) })
	for range g.options.Publishers {
		group.Go(func() error { return g.runPublisher(publishCtx, requestCtx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (g *loadGenerator) runPublisher(publishCtx, requestCtx context.Context) error {
	var body []byte
	for publishCtx.Err() == nil {
		firstIndex := g.tracker.allocateEventIndexes()
		sentOffset, ok := g.waitUntilDue(publishCtx, firstIndex)
		if !ok {
			break
		}
		body = g.appendBody(body[:0], eventStamp{firstIndex, sentOffset})
		err := g.sendRequest(requestCtx, firstIndex, body)
		g.tracker.recordPublishResult(eventStamp{firstIndex, sentOffset}, err)
		if err == nil {
			continue
		}
		if problem, ok := errors.AsType[*tidings.Problem](err); ok && problem.Status < 500 && problem.Status != http.StatusTooManyRequests {
			return fmt.Errorf("publish: %w", err)
		}
		body = nil // the transport may still be reading it
		sleepUnlessCancelled(publishCtx, failureBackoff)
	}
	return nil
}

// waitUntilDue waits until the event is due, and returns the offset from which its latency is measured, or false if the run
// is over. At a fixed rate, an overdue event is measured from its scheduled time, to avoid coordinated omission.
func (g *loadGenerator) waitUntilDue(publishCtx context.Context, eventIndex int) (time.Duration, bool) {
	if g.options.Rate == 0 {
		return g.tracker.getElapsed(), true
	}
	seconds := float64(eventIndex) / g.options.Rate
	if seconds >= g.options.Duration.Seconds() {
		return 0, false
	}
	dueOffset := time.Duration(seconds * float64(time.Second))
	remaining := dueOffset - g.tracker.getElapsed()
	if remaining <= 0 {
		return dueOffset, true
	}
	ok := sleepUnlessCancelled(publishCtx, remaining)
	return g.tracker.getElapsed(), ok
}

func (g *loadGenerator) appendBody(body []byte, stamp eventStamp) []byte {
	const eventPrefix = `{"type":"bench.event","data":`
	switch {
	case g.options.Conditions:
		body = g.padding.appendData(append(body, `{"data":`...), stamp)
	case g.options.Batch == 1:
		body = g.padding.appendData(append(body, eventPrefix...), stamp)
	default:
		body = append(body, `{"events":[`...)
		for i := range g.options.Batch {
			body = append(g.padding.appendData(append(body, eventPrefix...), eventStamp{stamp.eventIndex + i, stamp.sentOffset}), "},"...)
		}
		body[len(body)-1] = ']'
	}
	return append(body, '}')
}

func (g *loadGenerator) sendRequest(ctx context.Context, firstIndex int, body []byte) error {
	method, path := http.MethodPost, "/v1/events"
	if g.options.Conditions {
		method, path = http.MethodPut, "/v1/conditions/alert/"+strconv.Itoa(firstIndex)
	} else if g.options.Batch > 1 {
		path = "/v1/events/batch"
	}
	request, err := http.NewRequestWithContext(ctx, method, g.url+path+"?tenant="+g.getTenantName(g.options.getTenantIndex(firstIndex)), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = g.header
	if g.options.Idempotent {
		request.Header = g.header.Clone()
		request.Header.Set("Idempotency-Key", rand.Text()) // random like a UUID: sequential keys would be cheaper to index
	}
	response, err := g.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		_, _ = io.Copy(io.Discard, response.Body) // drained only so that the connection is reused
		return nil
	}
	problem := &tidings.Problem{Detail: http.StatusText(response.StatusCode)}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(problem) // a proxy's response may not be a problem document
	problem.Status = response.StatusCode
	return problem
}

// sleepUnlessCancelled reports whether duration elapsed before ctx was cancelled.
func sleepUnlessCancelled(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
