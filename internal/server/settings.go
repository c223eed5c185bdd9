package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/tidings/tidings/internal/api/svix"
	"github.com/tidings/tidings/internal/auth/oidc"
	"github.com/tidings/tidings/internal/console"
	"github.com/tidings/tidings/internal/platform/invisible"
)

// Settings are the flags of tidings serve.
type Settings struct {
	Listen       string    `env:"TIDINGS_LISTEN" default:"127.0.0.1:8080" help:"Address of the API and the console."`
	PublicURL    string    `env:"TIDINGS_PUBLIC_URL" placeholder:"URL" help:"Base of the links that the server generates. Default: from --listen."`
	Data         string    `env:"TIDINGS_DATA" default:"./tidings-data" help:"Directory for the SQLite file and generated keys."`
	Database     string    `env:"TIDINGS_DATABASE" placeholder:"URL" help:"A PostgreSQL URL, to use instead of SQLite."`
	Restored     bool      `env:"TIDINGS_RESTORED" help:"Pause dispatch on every node until tidings dispatch resume. Use it once, after restoring a disk snapshot or a physical backup."`
	Catalog      string    `env:"TIDINGS_CATALOG" placeholder:"FILE" help:"Your profiles, event types and condition kinds."`
	Profile      string    `env:"TIDINGS_PROFILE" default:"standard" help:"Profile of new tenants."`
	AllowedKinds []string  `env:"TIDINGS_ALLOWED_KINDS" placeholder:"KIND" help:"Destination kinds that new tenants may use, or none. Default: webhook, slack and discord."`
	AllowNetwork []Network `env:"TIDINGS_ALLOW_NETWORK" placeholder:"CIDR" help:"Destinations may be in this network, and use http:// there. Repeatable."`
	Proxy        string    `env:"TIDINGS_PROXY" placeholder:"URL" help:"Send every delivery through this HTTP proxy."`
	Outbox       string    `env:"TIDINGS_OUTBOX" placeholder:"URL" help:"Publish the rows of the outbox in this PostgreSQL database."`
	TrustedProxy []Network `env:"TIDINGS_TRUSTED_PROXY" placeholder:"CIDR" help:"Trust X-Forwarded-For from reverse proxies in this network. Repeatable."`
	TLSCert      string    `name:"tls-cert" env:"TIDINGS_TLS_CERT" placeholder:"FILE" help:"Serve HTTPS with this certificate chain. It is read again when it changes."`
	TLSKey       string    `name:"tls-key" env:"TIDINGS_TLS_KEY" placeholder:"FILE" help:"Its private key."`

	Retention       Duration `env:"TIDINGS_RETENTION" default:"30d" help:"How long finished events are kept."`
	FailedRetention Duration `env:"TIDINGS_FAILED_RETENTION" default:"90d" help:"How long events with a failed delivery are kept, and paused deliveries wait, if that is longer."`
	AuditRetention  Duration `env:"TIDINGS_AUDIT_RETENTION" default:"365d" help:"How long entries of the audit log are kept."`
	Drain           Duration `env:"TIDINGS_DRAIN" default:"20s" help:"How long shutdown waits for attempts in flight."`

	AlertmanagerExpiry Duration `env:"TIDINGS_ALERTMANAGER_EXPIRY" default:"25h" help:"How long an alert from Alertmanager stays open without a repeat. Keep it above repeat_interval."`

	LogLevel  slog.Level `env:"TIDINGS_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	LogFormat string     `env:"TIDINGS_LOG_FORMAT" default:"text" enum:"text,json" help:"text or json."`

	Console console.Settings `embed:"" group:"Console and portal"`
	Email   EmailSettings    `embed:"" group:"Alert email"`
	OIDC    oidc.Settings    `embed:"" group:"Single sign-on"`
	Svix    svix.Settings    `embed:"" group:"Svix API"`
	Limits  Limits           `embed:"" group:"Limits"`
}

// Limits bound the size and rate of input.
type Limits struct {
	MaxEvent        Size    `env:"TIDINGS_MAX_EVENT" default:"1MiB" help:"Maximum size of an event's data."`
	MaxBatch        Size    `env:"TIDINGS_MAX_BATCH" default:"16MiB" help:"Maximum size of a batch."`
	MaxDepth        int     `env:"TIDINGS_MAX_DEPTH" default:"128" help:"Maximum nesting depth of an event's data."`
	MaxURL          Size    `env:"TIDINGS_MAX_URL" default:"2048" help:"Maximum length of a destination's URL."`
	MaxDestinations int     `env:"TIDINGS_MAX_DESTINATIONS" default:"100" help:"Maximum number of destinations of a tenant that has no limit of its own."`
	ResponseRead    Size    `env:"TIDINGS_RESPONSE_READ" default:"64KiB" help:"Maximum bytes read of a response body."`
	ResponseKept    Size    `env:"TIDINGS_RESPONSE_KEPT" default:"4KiB" help:"Maximum bytes stored of a response body."`
	PublishRate     float64 `env:"TIDINGS_PUBLISH_RATE" placeholder:"N" help:"Maximum events per second for each tenant on each node. Default: no limit."`
}

// GetDefaultSettings returns the default settings, ignoring environment variables.
func GetDefaultSettings() Settings {
	var settings Settings
	ignoreVariables := kong.PostBuild(func(k *kong.Kong) error {
		for _, flag := range k.Model.Flags {
			flag.Envs, flag.Tag.Envs = nil, nil
		}
		return nil
	})
	if err := kong.ApplyDefaults(&settings, ignoreVariables); err != nil {
		panic(err) // the defaults are constants
	}
	return settings
}

// maxDepth leaves a margin for an envelope below the nesting limit of JSON parsers.
const maxDepth = 5000

func (s *Settings) validateValues() error {
	if err := invisible.CheckText(s.PublicURL); err != nil {
		return fmt.Errorf("--public-url %w", err)
	}
	public, err := url.Parse(s.PublicURL)
	switch {
	case s.Listen == "": // which would mean every interface
		return errors.New("--listen must be like 127.0.0.1:8080")
	case s.PublicURL != "" && (err != nil || (public.Scheme != "http" && public.Scheme != "https") || public.Host == "" ||
		public.User != nil || strings.ContainsAny(s.PublicURL, "?#")):
		return errors.New("--public-url must be like https://webhooks.example.com, with or without a path")
	case (s.TLSCert == "") != (s.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key must be set together")
	case s.Retention == 0 || s.FailedRetention == 0:
		return errors.New("--retention and --failed-retention must be above 0")
	case s.AuditRetention == 0:
		return errors.New("--audit-retention must be above 0")
	case s.AlertmanagerExpiry < Duration(time.Second):
		return errors.New("--alertmanager-expiry must be at least 1s")
	case s.Limits.MaxDepth < 1 || s.Limits.MaxDepth > maxDepth:
		return fmt.Errorf("--max-depth must be between 1 and %d", maxDepth)
	case s.Limits.MaxDestinations < 0 || !(s.Limits.PublishRate >= 0):
		return errors.New("--max-destinations and --publish-rate must not be negative")
	}
	return CheckDatabaseURL(s.Database)
}

// CheckDatabaseURL checks the value of --database, which may be empty.
func CheckDatabaseURL(url string) error {
	if url != "" && !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return errors.New("--database must be like postgres://user:password@host:5432/name; for SQLite leave it out, and set --data")
	}
	return nil
}

// A Network is written as a CIDR, or as one address.
type Network netip.Prefix

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Network) UnmarshalText(text []byte) error {
	trimmed := strings.TrimSpace(string(text))
	prefix, err := netip.ParsePrefix(trimmed)
	if address, addressErr := netip.ParseAddr(trimmed); addressErr == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return fmt.Errorf("%q is not a network such as 10.20.0.0/16", text)
	}
	*n = Network(prefix.Masked())
	return nil
}

func toPrefixes(networks []Network) (prefixes []netip.Prefix) {
	for _, network := range networks {
		prefixes = append(prefixes, netip.Prefix(network))
	}
	return prefixes
}

// A Size is a number of bytes, with or without a unit.
type Size int

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	byteCount, err := humanize.ParseBytes(string(text))
	if err != nil || byteCount == 0 || byteCount > 256<<20 {
		return fmt.Errorf("%q is not a size such as 4096 or 2MiB, up to 256MiB", text)
	}
	*s = Size(byteCount)
	return nil
}

// A Duration is a duration that can also be written in days.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Duration) UnmarshalText(text []byte) error {
	duration, err := time.ParseDuration(string(text))
	if count, ok := strings.CutSuffix(string(text), "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		duration = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a duration such as 30d, 12h or 20s", text)
	}
	*p = Duration(duration)
	return nil
}
