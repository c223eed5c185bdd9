// Package bench benchmarks a running server through its API. It publishes to temporary tenants, receives their webhooks, and
// tracks every delivery.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/platform/egress"
)

// A Target is the server to benchmark.
type Target struct {
	URL, AdminKey string
	Client        *tidings.Client
	// Catalog defines the profile that is used to verify signatures.
	Catalog *catalog.Catalog
}

// RunBenchmark benchmarks target with validated options, and writes status lines to progress. It always deletes its tenants.
// If only the deletion fails, it returns both a result and an error.
func RunBenchmark(ctx context.Context, target Target, options Options, progress io.Writer) (_ *Result, err error) {
	if err := options.checkFileLimit(egress.GetFileLimit()); err != nil {
		return nil, err
	}
	tenantPrefix := "bench-" + strings.ToLower(rand.Text()[:10])
	receiver, err := startReceiver(&options, tenantPrefix)
	if err != nil {
		return nil, err
	}
	defer receiver.stopServer()

	fmt.Fprintf(progress, "Creating the tenants %s-*, which are deleted afterwards.\n", tenantPrefix)
	tenants := &tenantSet{Target: target, options: &options, prefix: tenantPrefix, receiver: receiver}
	defer func() { err = errors.Join(err, tenants.deleteTenants(context.WithoutCancel(ctx))) }()
	if err := tenants.createTenants(ctx); err != nil {
		return nil, err
	}

	fmt.Fprintf(progress, "Publishing for %s.\n", options.Duration)
	tracker := newDeliveryTracker(&options)
	receiver.enableVerification(&verificationConfig{tenants.profile, tenants.keys, tracker})
	if err := newLoadGenerator(target, &options, tenants.getName, newDataPadding(int(options.Size), tenants.profile), tracker).runPublishers(ctx); err != nil {
		return nil, err
	}
	if pendingCount := tracker.recordPublishEnd(); pendingCount > 0 {
		fmt.Fprintf(progress, "Waiting for %d deliveries.\n", pendingCount)
	}
	if err := tracker.waitForDeliveries(ctx); err != nil {
		return nil, err
	}
	result := tracker.buildResult()
	result.Profile, result.Connections = tenants.profile.Name, int(receiver.connectionCount.Load())
	return &result, nil
}
