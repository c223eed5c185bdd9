package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/cli/forwarder"
	"github.com/tidings/tidings/internal/cli/signaturecheck"
	"github.com/tidings/tidings/internal/contract/profile"
)

const (
	defaultListenAddress = "127.0.0.1:3000"
	listenReadTimeout    = 30 * time.Second
)

type listenCommand struct {
	signingFlags
	Listen      string `xor:"mode" placeholder:"ADDRESS" help:"Address on which to receive webhooks. Default: 127.0.0.1:3000."`
	Forward     string `xor:"mode" placeholder:"URL" help:"Instead of listening, poll the feed and POST each event to this URL."`
	From        string `placeholder:"WHEN" help:"Start position in the feed: now (the default), oldest, or an RFC 3339 time."`
	Destination string `placeholder:"ID" help:"Forward only events that this destination subscribes to, rendered in its profile."`
	tenantFlags
}

func (*listenCommand) Help() string {
	return "The secret is read from TIDINGS_SECRET. If none is set, the command generates and prints one."
}

func (c *listenCommand) Run(ctx context.Context, stdio *standardStreams) error {
	if c.Forward != "" {
		return c.forwardFeed(ctx, stdio)
	}
	if cmp.Or(c.From, c.Destination, c.Tenant) != "" {
		return newExitError(exitUsage, "--from, --destination and --tenant require --forward")
	}
	eventCatalog, wireProfile, err := c.loadProfile()
	if err != nil {
		return err
	}
	secrets, err := c.readOrGenerateSecrets(ctx, stdio, wireProfile)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", cmp.Or(c.Listen, defaultListenAddress))
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	forwarder.PrintEntry(stdio.stdout, fmt.Sprintf("listening on http://%s as %s", listener.Addr(), wireProfile.Name))
	receiver := signaturecheck.Checker{Profile: wireProfile, OtherProfiles: eventCatalog.ListProfiles(), Secrets: secrets}
	server := &http.Server{Handler: forwarder.NewHandler(receiver, stdio.stdout), ReadTimeout: listenReadTimeout}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (c *listenCommand) forwardFeed(ctx context.Context, stdio *standardStreams) error {
	appURL, ok := parseHTTPURL(c.Forward)
	if !ok {
		return newExitError(exitUsage, "--forward requires a URL such as http://127.0.0.1:3000/webhooks")
	}
	client, err := c.newTenantClient()
	if err != nil {
		return err
	}
	if c.Profile == "" {
		if c.Profile, err = c.fetchFeedProfileName(ctx, client); err != nil {
			return fmt.Errorf("look up the profile (set --profile to skip this lookup): %w", err)
		}
	}
	_, wireProfile, err := c.loadProfile()
	if err != nil {
		return err
	}
	secrets, err := c.readOrGenerateSecrets(ctx, stdio, wireProfile)
	if err != nil {
		return err
	}
	keys, err := parseKeys(secrets, wireProfile.ParseSecret)
	if err != nil {
		return err
	}
	feedForwarder := forwarder.Forwarder{Client: client, Query: tidings.FeedQuery{From: cmp.Or(c.From, "now"), Destination: c.Destination},
		Tenant: cmp.Or(c.Tenant, placeholderTenant), Profile: wireProfile, Keys: keys, AppURL: appURL, Out: stdio.stdout}
	return feedForwarder.Run(ctx)
}

func (c *listenCommand) fetchFeedProfileName(ctx context.Context, client *tidings.Client) (string, error) {
	if c.Destination != "" {
		destination, err := client.Destination(ctx, c.Destination)
		return destination.Profile, err
	}
	if c.Tenant == "" {
		return "", newExitError(exitUsage, "--tenant is required")
	}
	tenant, err := client.Tenant(ctx, c.Tenant)
	return tenant.Profile, err
}

// readOrGenerateSecrets returns the configured secrets. If there are none, it generates a secret, prints the key that the
// peer needs, and returns the key that this process needs.
func (c *listenCommand) readOrGenerateSecrets(ctx context.Context, stdio *standardStreams, wireProfile *profile.Profile) ([]string, error) {
	if c.hasSecrets() {
		return c.readSecrets(ctx, stdio)
	}
	secret := wireProfile.NewSecret()
	key, err := wireProfile.ParseSecret(secret)
	if err != nil {
		return nil, err
	}
	verifyingKey := cmp.Or(key.GetPublicKey(), secret)
	if c.Forward != "" {
		forwarder.PrintEntry(stdio.stdout, "generated a secret; configure the app to verify with "+verifyingKey)
		return []string{secret}, nil
	}
	forwarder.PrintEntry(stdio.stdout, "generated a secret; configure the sender to sign with "+secret)
	return []string{verifyingKey}, nil
}
