// Package sviximport copies event types, applications and endpoints from a Svix server to Tidings.
package sviximport

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/svix"
)

const (
	// MaxConcurrency is the upper bound of Importer.Concurrency.
	MaxConcurrency    = 64
	maxNativePageSize = 1000
)

// An Importer holds the settings of an import. It keeps no state between runs: each run compares the two servers.
type Importer struct {
	Source *APIReader
	// Target needs the admin role.
	Target *tidings.Client
	// TargetReader reads secrets and header values from the target, whose native API masks them.
	TargetReader *APIReader
	// Profile is that of new applications, and Ed25519Profile that of endpoints with a key pair.
	Profile, Ed25519Profile string
	// Concurrency is the number of applications that are imported at a time.
	Concurrency int
	IsDryRun    bool
	// Overwrite also replaces what was changed in Tidings, and restores what was deleted there.
	Overwrite bool
	// OnProgress, if not nil, is called after each application, and never concurrently.
	OnProgress func(completedCount, totalCount int)
}

type importRun struct {
	Importer
	deletedResources map[string]bool // by Finding.Resource
	unsupportedPaths sync.Map        // the hostedFeature paths for which the source responds 501

	mu             sync.Mutex
	report         Report
	completedCount int
}

// RunImport imports everything. After an error, the report covers what was processed until then.
func (i Importer) RunImport(ctx context.Context) (Report, error) {
	r := &importRun{Importer: i, report: Report{IsDryRun: i.IsDryRun, Findings: []Finding{}}}
	var err error
	for _, runStep := range []func(context.Context) error{r.loadDeletedResources, r.importEventTypes, r.importApplications, r.reportOperationalEndpoints} {
		if err = runStep(ctx); err != nil {
			break
		}
	}
	sortFindings(r.report.Findings)
	return r.report, err
}

// loadDeletedResources reads the audit log, which is the only record that distinguishes a deleted resource from a new one.
func (r *importRun) loadDeletedResources(ctx context.Context) error {
	r.deletedResources = map[string]bool{}
	for action, getName := range map[string]func(tidings.AuditEntry) string{
		"tenant.delete":      func(entry tidings.AuditEntry) string { return entry.Target },
		"destination.delete": func(entry tidings.AuditEntry) string { return formatEndpointName(entry.Tenant, entry.Target) },
		"event_type.delete":  func(entry tidings.AuditEntry) string { return formatEventTypeName(entry.Target) },
	} {
		for entry, err := range r.Target.AuditLog(ctx, tidings.AuditQuery{Action: action, Limit: maxNativePageSize}) {
			if err != nil {
				return fmt.Errorf("read the audit log of Tidings: %w", err)
			}
			r.deletedResources[getName(entry)] = true
		}
	}
	return nil
}

func (r *importRun) importApplications(ctx context.Context) error {
	applications, err := listAll[svix.Application](ctx, r.Source, "/app")
	if err != nil {
		return err
	}
	tenants, err := r.loadTenants(ctx)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(r.Concurrency)
	for _, application := range applications {
		if groupCtx.Err() != nil {
			break
		}
		tenant := tenants[application.ID]
		delete(tenants, application.ID)
		group.Go(func() error {
			if err := r.importApplication(groupCtx, application, tenant); err != nil {
				return fmt.Errorf("import %s: %w", application.ID, err)
			}
			r.reportProgress(len(applications))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for name := range tenants {
		r.addFinding(name, Note, onlyInTargetDetail)
	}
	return nil
}

func (r *importRun) reportProgress(totalCount int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.completedCount++
	if r.OnProgress != nil {
		r.OnProgress(r.completedCount, totalCount)
	}
}
