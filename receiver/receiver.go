// Package receiver implements the receiving side of a webhook contract: a handler that verifies requests
// under any profile, and a reconciler that reads missed events from the feed. Package inbox provides
// durable storage for both.
package receiver

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
)

// DefaultMaxBody is large enough for the server's maximum event size, 1 MiB, plus any envelope.
const DefaultMaxBody = 2 << 20

// Config configures a Receiver. Only Secrets is required.
type Config struct {
	// Profile names a built-in profile, or one in Catalog. Default: standard.
	Profile string
	// Catalog is the YAML that defines the sender's custom profiles.
	Catalog []byte
	// Secrets are the destination's signing secrets or, if the profile signs with a key pair, its
	// public keys. A request is accepted if any of them verifies any of its signatures.
	Secrets []string
	// FeedOnly replaces Secrets in a program that reads only the feed.
	FeedOnly bool

	// Validate checks a verified event, for example against its type's schema. It is not called for test deliveries.
	Validate func(Event) error
	// Tolerance is the maximum difference between the signed timestamp and Now, in either direction. Default: the profile's.
	Tolerance time.Duration
	// MaxBody is the maximum request body size in bytes. Default: DefaultMaxBody.
	MaxBody int64
	// PathPrefix is the prefix that a reverse proxy strips from the path, such as "/hooks". It is needed
	// only if the profile signs the path, and not for a prefix that http.StripPrefix removes.
	PathPrefix string

	// Logger receives failures. Unverified requests are never logged. Default: slog.Default().
	Logger *slog.Logger
	// Now returns the current time. Default: time.Now.
	Now func() time.Time
}

// A Receiver verifies and parses the events of one profile. It is safe for concurrent use.
type Receiver struct {
	profile       *profile.Profile
	keys          atomic.Pointer[[]profile.Key]
	validateEvent func(Event) error
	tolerance     time.Duration
	maxBody       int64
	pathPrefix    string
	log           *slog.Logger
	now           func() time.Time
}

// New returns a Receiver, or an error that identifies the invalid field, profile or secret.
func New(c Config) (*Receiver, error) {
	p, err := findProfile(cmp.Or(c.Profile, "standard"), c.Catalog)
	switch {
	case err != nil:
		return nil, fmt.Errorf("receiver: %w", err)
	case c.Profile == "" && len(c.Catalog) > 0:
		return nil, errors.New("receiver: set Profile to the name of the profile to use from Catalog")
	case c.Tolerance < 0 || c.MaxBody < 0:
		return nil, errors.New("receiver: Tolerance and MaxBody must not be negative; 0 selects the default")
	case c.PathPrefix != "" && c.PathPrefix[0] != '/':
		return nil, errors.New(`receiver: PathPrefix must start with "/", as in "/hooks"`)
	case c.FeedOnly && len(c.Secrets) > 0:
		return nil, errors.New("receiver: set Secrets or FeedOnly, not both")
	}
	r := &Receiver{
		profile:       p,
		validateEvent: c.Validate,
		tolerance:     cmp.Or(c.Tolerance, p.Receiver.Tolerance),
		maxBody:       cmp.Or(c.MaxBody, DefaultMaxBody),
		pathPrefix:    strings.TrimRight(c.PathPrefix, "/"),
		log:           cmp.Or(c.Logger, slog.Default()),
		now:           c.Now,
	}
	if r.now == nil {
		r.now = time.Now
	}
	if c.FeedOnly {
		r.keys.Store(new([]profile.Key))
	} else if err := r.SetSecrets(c.Secrets...); err != nil {
		return nil, err
	}
	return r, nil
}

// SetSecrets replaces the secrets, so that a rotation needs no restart. On error the previous secrets remain in use.
func (r *Receiver) SetSecrets(secrets ...string) error {
	if len(secrets) == 0 {
		return errors.New("receiver: no secret: set Secrets to the destination's signing secret")
	}
	keys := make([]profile.Key, len(secrets))
	for i, secret := range secrets {
		// A secret read from a file may have a byte order mark and a trailing newline.
		key, err := r.profile.ParseVerifyingKey(strings.TrimRight(strings.TrimPrefix(secret, "\ufeff"), "\r\n"))
		if err != nil {
			return fmt.Errorf("receiver: secret %d of %d: %w", i+1, len(secrets), err)
		}
		keys[i] = key
	}
	r.keys.Store(&keys)
	return nil
}

func findProfile(name string, catalog []byte) (*profile.Profile, error) {
	if len(catalog) > 0 {
		customProfiles, err := profile.ParseProfiles("Catalog", catalog)
		if err != nil {
			return nil, err
		}
		if p, ok := customProfiles[name]; ok {
			return p, nil
		}
	}
	if p, ok := profile.GetBuiltin(name); ok {
		return p, nil
	}
	var names []string
	for _, p := range profile.ListBuiltins() {
		names = append(names, p.Name)
	}
	return nil, fmt.Errorf("no profile is named %q: define it in Catalog, or use one of %s", name, strings.Join(names, ", "))
}
