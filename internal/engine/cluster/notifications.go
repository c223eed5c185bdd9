package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store"
)

// A notification between nodes is a list of space-separated tokens.
const (
	membershipToken   = "members"
	destinationPrefix = "!" // followed by a destination key in base 36
	queuePrefix       = "#" // likewise
	feedPrefix        = "@" // followed by a tenant name

	// maxTokensPerPayload keeps a payload under PostgreSQL's 8,000 bytes, with tenant names of the maximum length.
	maxTokensPerPayload = 8000 / (len(feedPrefix) + domain.MaxTenantNameLength + len(" "))
	// minSendInterval lets notifications accumulate under load.
	minSendInterval   = 2 * time.Millisecond
	reconnectInterval = time.Second
)

// outgoingNotifications holds the tokens that are yet to be sent to the other nodes.
type outgoingNotifications struct {
	signal runloop.Signal

	mu     sync.Mutex
	tokens map[string]struct{}
}

func newOutgoingNotifications() outgoingNotifications {
	return outgoingNotifications{signal: runloop.NewSignal(), tokens: map[string]struct{}{}}
}

// publishChanges notifies this node of a commit immediately, and the other nodes asynchronously.
func (n *Node) publishChanges(changes store.Changes) {
	if len(changes.Destinations)+len(changes.Queues)+len(changes.FeedTenants) == 0 {
		return
	}
	n.notifySubscribers(changes)
	membership := n.GetMembership()
	if membership.IsOnlyNode() {
		return
	}
	n.outgoing.mu.Lock()
	defer n.outgoing.mu.Unlock()
	addDestinationTokens := func(prefix string, keys []domain.DestinationKey) {
		for _, key := range keys {
			if !membership.IsAssigned(key) {
				n.outgoing.tokens[prefix+strconv.FormatInt(int64(key), 36)] = struct{}{}
			}
		}
	}
	addDestinationTokens(destinationPrefix, changes.Destinations)
	addDestinationTokens(queuePrefix, changes.Queues)
	for _, tenant := range changes.FeedTenants {
		n.outgoing.tokens[feedPrefix+tenant] = struct{}{}
	}
	n.outgoing.signal.NotifyReceiver()
}

func (o *outgoingNotifications) drainPayloads() (payloads []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for tokens := range slices.Chunk(slices.Collect(maps.Keys(o.tokens)), maxTokensPerPayload) {
		payloads = append(payloads, strings.Join(tokens, " "))
	}
	clear(o.tokens)
	return payloads
}

// runNotificationSender sends notifications outside the commits that cause them, because a commit with NOTIFY holds a server-wide lock.
func (n *Node) runNotificationSender(ctx context.Context) {
	failures := n.failures.NewFailureLog("notify", "cannot notify other nodes; they find the changes by polling")
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.outgoing.signal:
		}
		if payloads := n.outgoing.drainPayloads(); len(payloads) > 0 {
			failures.RecordResult(ctx, n.store.NewEngineReader(ctx).SendNotifications(payloads...))
		}
		time.Sleep(minSendInterval)
	}
}

// runNotificationListener reconnects after a failure. Polling makes up for the notifications that it misses meanwhile.
func (n *Node) runNotificationListener(ctx context.Context) {
	ctx, stopListening := context.WithCancel(ctx)
	defer stopListening()
	failures := n.failures.NewFailureLog("listen", "cannot listen for notifications from other nodes; polling instead")
	runloop.Loop{Step: func(ctx context.Context) time.Duration {
		err := n.store.ListenForNotifications(ctx, func(payload string) {
			failures.RecordResult(ctx, nil)
			n.handleNotification(payload)
		})
		if errors.Is(err, errors.ErrUnsupported) {
			stopListening()
		}
		failures.RecordResult(ctx, err)
		return reconnectInterval
	}}.Run(ctx)
}

func (n *Node) handleNotification(payload string) {
	var changes store.Changes
	for token := range strings.FieldsSeq(payload) {
		if tenant, ok := strings.CutPrefix(token, feedPrefix); ok {
			changes.FeedTenants = append(changes.FeedTenants, tenant)
		} else if token == membershipToken {
			n.heartbeatSignal.NotifyReceiver()
		} else if key, ok := parseDestinationToken(token, destinationPrefix); ok {
			changes.Destinations = append(changes.Destinations, key)
		} else if key, ok := parseDestinationToken(token, queuePrefix); ok {
			changes.Queues = append(changes.Queues, key)
		}
	}
	n.notifySubscribers(changes)
}

func parseDestinationToken(token, prefix string) (domain.DestinationKey, bool) {
	digits, hasPrefix := strings.CutPrefix(token, prefix)
	key, err := strconv.ParseInt(digits, 36, 64)
	return domain.DestinationKey(key), hasPrefix && err == nil
}
