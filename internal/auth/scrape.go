package auth

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/store"
)

const (
	// scrapeAuthTimeout is a small part of a typical scrape timeout.
	scrapeAuthTimeout = 2 * time.Second
	// scrapeAuthCacheTTL exceeds any typical scrape interval.
	scrapeAuthCacheTTL = 5 * time.Minute
)

// A scrapeAuthCache holds the time of each key's last authorized scrape.
type scrapeAuthCache struct {
	mu           sync.Mutex
	authorizedAt map[secretHash]time.Time
}

// AuthorizeScrape checks that secret may read the metrics. While the database is unavailable, a recently
// authorized key stays authorized, because the metrics are how that outage is detected.
func (a *Authenticator) AuthorizeScrape(ctx context.Context, secret string) error {
	ctx, cancel := context.WithTimeout(ctx, scrapeAuthTimeout)
	defer cancel()
	caller, err := a.AuthenticateKey(ctx, secret)
	if err == nil {
		err = caller.RequirePermission(ReadMetrics)
	}
	return a.scrapes.applyResult(hashSecret(secret), a.store.GetTime(), err)
}

// applyResult records the result of an authorization, and returns authErr unless a cache entry overrides it.
func (c *scrapeAuthCache) applyResult(hash secretHash, now time.Time, authErr error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.authorizedAt, func(_ secretHash, authorizedAt time.Time) bool { return now.Sub(authorizedAt) > scrapeAuthCacheTTL })
	_, isCached := c.authorizedAt[hash]
	if authErr != nil && (!isCached || !errors.Is(authErr, store.ErrUnavailable)) {
		delete(c.authorizedAt, hash)
		return authErr
	}
	if c.authorizedAt == nil {
		c.authorizedAt = map[secretHash]time.Time{}
	}
	c.authorizedAt[hash] = now
	return nil
}
