package auth

import (
	"sync"
	"time"

	"github.com/tidings/tidings/internal/store"
)

// apiKeyCacheTTL bounds how long a node accepts an API key after its deletion was committed.
const apiKeyCacheTTL = 200 * time.Millisecond

// WaitForKeyCacheExpiry returns once no node has a cached copy of an API key that was deleted before the call.
func WaitForKeyCacheExpiry() { time.Sleep(apiKeyCacheTTL) }

// An apiKeyCache avoids one database read per request. All of its entries expire together.
type apiKeyCache struct {
	mu      sync.Mutex
	resetAt time.Time // every entry was read after this time
	entries map[secretHash]store.Key
}

func (c *apiKeyCache) getOrLoad(hash secretHash, load func() (store.Key, error)) (store.Key, error) {
	c.mu.Lock()
	if time.Since(c.resetAt) >= apiKeyCacheTTL {
		c.resetAt, c.entries = time.Now(), map[secretHash]store.Key{}
	}
	// If the cache is reset during load, the result goes into the discarded map and cannot exceed the TTL.
	entries := c.entries
	key, isCached := entries[hash]
	c.mu.Unlock()
	if isCached {
		return key, nil
	}
	key, err := load()
	if err != nil {
		return store.Key{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	entries[hash] = key
	return key, nil
}
