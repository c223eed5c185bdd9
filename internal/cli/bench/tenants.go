package bench

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
)

// maxConcurrentSetupCalls overlaps the round trips to a remote database, and the 200 ms that each tenant deletion waits.
const maxConcurrentSetupCalls = 64

// A tenantSet is the temporary tenants and destinations that a run creates on the server.
type tenantSet struct {
	Target
	options  *Options
	prefix   string
	receiver *receiver

	startedCount int // tenants with a lower index may exist
	profile      *profile.Profile
	keys         []profile.Key // verifying keys, by destination index
}

func (t *tenantSet) getName(tenantIndex int) string {
	return t.prefix + "-" + strconv.Itoa(tenantIndex)
}

// createTenants tests a delivery to the first tenant before it creates the others.
func (t *tenantSet) createTenants(ctx context.Context) error {
	options := t.options
	t.keys = make([]profile.Key, options.Tenants*options.Fanout)
	// A cancelled request could still take effect after its tenant is deleted, so requests are not cancelled.
	detachedCtx := context.WithoutCancel(ctx)
	var change tidings.TenantChange
	if options.Profile != "" {
		change.Profile = &options.Profile
	}
	firstTenant, err := t.setTenant(detachedCtx, 0, change)
	if err != nil {
		return err
	}
	t.startedCount = 1
	if destinationCount := options.Fanout + options.Hung; destinationCount > firstTenant.MaxDestinations {
		change.MaxDestinations = &destinationCount
		if _, err := t.setTenant(detachedCtx, 0, change); err != nil {
			return err
		}
	}
	// Creating a destination also creates its tenant with the default settings, which saves one transaction per tenant.
	usesDefaults := change.Profile == nil && change.MaxDestinations == nil
	var isKnownProfile bool
	if t.profile, isKnownProfile = t.Catalog.GetProfile(firstTenant.Profile); !isKnownProfile {
		return fmt.Errorf("signatures of the profile %s cannot be verified without its definition: set --catalog to the server's catalog file", firstTenant.Profile)
	}
	if err := t.createDestinations(ctx, 0); err != nil {
		return err
	}
	if err := t.probeReceiver(detachedCtx); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentSetupCalls)
	for ; t.startedCount < options.Tenants && groupCtx.Err() == nil; t.startedCount++ {
		tenantIndex := t.startedCount
		group.Go(func() error {
			if !usesDefaults {
				if _, err := t.setTenant(detachedCtx, tenantIndex, change); err != nil {
					return err
				}
			}
			return t.createDestinations(groupCtx, tenantIndex)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (t *tenantSet) setTenant(ctx context.Context, tenantIndex int, change tidings.TenantChange) (tidings.Tenant, error) {
	created, err := t.Client.SetTenant(ctx, t.getName(tenantIndex), change)
	if tidings.HasCode(err, tidings.CodeForbidden) {
		err = fmt.Errorf("an admin key is required: %w", err)
	}
	if err != nil {
		return created, fmt.Errorf("create a tenant: %w", err)
	}
	return created, nil
}

func (t *tenantSet) createDestinations(ctx context.Context, tenantIndex int) error {
	options := t.options
	for i := 0; i < options.Fanout+options.Hung && ctx.Err() == nil; i++ {
		destinationIndex := tenantIndex*options.Fanout + i
		url := t.receiver.formatURL(destinationIndex, strconv.Itoa(destinationIndex))
		if i >= options.Fanout {
			url = t.receiver.formatURL(tenantIndex*options.Hung+i-options.Fanout, hungPath)
		}
		destination, err := t.Client.For(t.getName(tenantIndex)).CreateDestination(context.WithoutCancel(ctx),
			tidings.NewDestination{ID: strconv.Itoa(i), URL: &url, Auth: t.receiver.auth})
		if tidings.HasCode(err, tidings.CodeUnsafeURL) {
			return t.newNetworkNotAllowedError()
		}
		if err == nil && i < options.Fanout {
			t.keys[destinationIndex], err = t.profile.ParseVerifyingKey(cmp.Or(destination.PublicKey, destination.SigningSecret))
		}
		if err != nil {
			return fmt.Errorf("create a destination: %w", err)
		}
	}
	return ctx.Err()
}

// probeReceiver requests one test delivery, so that an unreachable receiver is not reported as lost deliveries.
func (t *tenantSet) probeReceiver(ctx context.Context) error {
	delivery, err := t.Client.For(t.getName(0)).TestDestination(ctx, "0", tidings.Test{})
	switch {
	case err != nil:
		return fmt.Errorf("send a test delivery: %w", err)
	case delivery.Reason == tidings.UnsafeURL:
		return t.newNetworkNotAllowedError()
	case t.receiver.hasReceivedProbe.Load():
		return nil
	}
	return fmt.Errorf("the server did not reach the receiver at %s (%s): set --listen and --receiver-url to an address of this machine that it can reach",
		t.receiver.baseURL, cmp.Or(string(delivery.LastFailure), "another process responded with status "+strconv.Itoa(delivery.LastStatus)))
}

func (t *tenantSet) newNetworkNotAllowedError() error {
	return fmt.Errorf("the server is not allowed to connect to the receiver at %s: start it with --allow-network %s", t.receiver.baseURL, t.receiver.formatRequiredNetwork())
}

func (t *tenantSet) deleteTenants(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentSetupCalls)
	for tenantIndex := 0; tenantIndex < t.startedCount && ctx.Err() == nil; tenantIndex++ {
		group.Go(func() error {
			if err := t.Client.DeleteTenant(ctx, t.getName(tenantIndex)); !tidings.HasCode(err, tidings.CodeNotFound) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("tenants %s-* remain on the server and must be deleted manually: %w", t.prefix, err)
	}
	return nil
}
