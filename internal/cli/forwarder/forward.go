package forwarder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"uuid"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
)

const (
	feedLongPollTimeout     = tidings.Duration(30 * time.Second)
	retryInterval           = 500 * time.Millisecond
	maxResponseExcerptBytes = 200
)

// A Forwarder posts a tenant's feed to an app, in order, as signed webhooks.
type Forwarder struct {
	Client  *tidings.Client
	Query   tidings.FeedQuery // only From and Destination are set
	Tenant  string
	Profile *profile.Profile
	Keys    []profile.Key
	AppURL  *url.URL
	Out     io.Writer
}

// Run forwards events until ctx is cancelled. It retries while the app or the server is unavailable, so restarting either
// loses no event. An event is not retried after any response from the app.
func (f *Forwarder) Run(ctx context.Context) error {
	query := f.Query
	page, err := f.Client.Feed(ctx, query)
	if err != nil {
		return fmt.Errorf("read the feed: %w", err)
	}
	PrintEntry(f.Out, fmt.Sprintf("forwarding to %s as %s", f.AppURL.Host, f.Profile.Name))
	appClient := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: f.Profile.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for ctx.Err() == nil {
		if page.NextCursor == "" {
			return errors.New("read the feed: the response has no cursor, so it is not from a Tidings server")
		}
		for _, publicEvent := range page.Data {
			if err := f.forwardEvent(ctx, appClient, publicEvent); err != nil {
				return err
			}
		}
		query.From, query.Cursor, query.Wait = "", page.NextCursor, feedLongPollTimeout
		if page, err = f.fetchNextPage(ctx, query); err != nil {
			return fmt.Errorf("read the feed: %w", err)
		}
	}
	return nil
}

func (f *Forwarder) fetchNextPage(ctx context.Context, query tidings.FeedQuery) (page tidings.Page[tidings.PublicEvent], err error) {
	err = f.retryWhileUnavailable(ctx, "the server", func(int) (isUnavailable bool, err error) {
		page, err = f.Client.Feed(ctx, query)
		problem, isProblem := errors.AsType[*tidings.Problem](err)
		return !isProblem || problem.Status >= http.StatusInternalServerError, err
	})
	return page, err
}

func (f *Forwarder) forwardEvent(ctx context.Context, appClient *http.Client, publicEvent []byte) error {
	event, err := f.Profile.ReadEvent(publicEvent)
	layout := f.Profile.Layout
	if err != nil || layout.ID != nil && event.ID == "" || layout.Time != nil && event.OccurredAt.IsZero() {
		return fmt.Errorf("the feed's events are not in profile %s: set --profile to the tenant's profile, or set --destination", f.Profile.Name)
	}
	message := NewPlaceholderMessage(f.Tenant, f.AppURL.RequestURI(), time.Now())
	return f.retryWhileUnavailable(ctx, "the app", func(attempt int) (isUnavailable bool, err error) {
		message.Attempt, message.Now = attempt, time.Now()
		signed, err := f.Profile.RenderForwardedRequest(publicEvent, message, f.Keys)
		if err != nil {
			return false, err
		}
		outcome, err := f.postRequest(ctx, appClient, signed)
		if urlErr, ok := errors.AsType[*url.Error](err); ok && urlErr.Timeout() {
			// Not retried: the app may be paused at a breakpoint, and would receive the event twice.
			outcome, err = fmt.Sprintf("no response within %s", tidings.Duration(appClient.Timeout)), nil
		} else if ok {
			return true, urlErr.Err // unwrapped, because the URL can contain a credential
		}
		PrintEntry(f.Out, FormatEventSummary(event)+"  "+outcome)
		return false, err
	})
}

// postRequest returns the response status, followed by an excerpt of the body if the status is not 2xx.
func (f *Forwarder) postRequest(ctx context.Context, appClient *http.Client, signed profile.Request) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, f.AppURL.String(), bytes.NewReader(signed.Body))
	if err != nil {
		return "", err
	}
	req.Header = signed.Header
	resp, err := appClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return resp.Status, nil
	}
	excerpt, _ := io.ReadAll(io.LimitReader(resp.Body, maxResponseExcerptBytes)) // a partial excerpt is acceptable
	return strings.Join(strings.Fields(resp.Status+" "+string(excerpt)), " "), nil
}

// retryWhileUnavailable retries operation while it reports that the peer is unavailable, and prints the first such error. It
// returns nil if ctx is cancelled.
func (f *Forwarder) retryWhileUnavailable(ctx context.Context, peerName string, operation func(attempt int) (isUnavailable bool, err error)) error {
	for attempt := 1; ; attempt++ {
		isUnavailable, err := operation(attempt)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // cancellation is a normal stop
		case err == nil || !isUnavailable:
			return err
		case attempt == 1:
			PrintEntry(f.Out, fmt.Sprintf("waiting for %s: %v", peerName, err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryInterval):
		}
	}
}

// NewPlaceholderMessage returns a message with placeholders for the delivery fields that only the server has.
func NewPlaceholderMessage(tenant, target string, now time.Time) profile.Message {
	return profile.Message{
		Event:      profile.Event{ID: uuid.NewV4().String(), Type: "unknown", Tenant: tenant, OccurredAt: now},
		DeliveryID: uuid.NewV4().String(), DestinationID: "local", Attempt: 1, Target: target, Now: now,
	}
}
