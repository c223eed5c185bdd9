package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/service"
)

const (
	historyDuration         = 23 * time.Hour
	firstOrderNumber        = 1001
	backgroundEventInterval = 4 * time.Second
)

// buildOrderEvents returns the events of one order. They share an ordering key, so each destination receives them
// sequentially.
func buildOrderEvents(tenant string, orderNumber int) []tidings.Event {
	id, total := fmt.Sprintf("ord_%d", orderNumber), fmt.Sprintf("%d.90", 9+orderNumber*37%140)
	newEvent := func(eventType, extraMembers string) tidings.Event {
		return tidings.Event{Tenant: tenant, Type: eventType, OrderingKey: id, Subjects: []string{fmt.Sprintf("customer-%d", orderNumber)},
			Data: fmt.Appendf(nil, `{"order":%q,%s}`, id, extraMembers)}
	}
	amount := `"total":` + total + `,"currency":"EUR"`
	return []tidings.Event{
		newEvent("order.created", `"sku":"TEA-250","quantity":2`),
		newEvent("order.paid", amount),
		newEvent("order.shipped", fmt.Sprintf(`"trackingNumber":%d`, 9007199254740000+int64(orderNumber))),
		newEvent("invoice.issued", amount),
	}
}

func (d *demo) publishEvents(events []tidings.Event) error {
	_, err := d.server.Service.PublishBatch(auth.NewSystemCaller(""), tidings.Batch{Events: events})
	return err
}

// simulateHistory advances the clock through historyDuration in steps of one hour, and of 10 minutes in the last hour.
func (d *demo) simulateHistory(ctx context.Context) error {
	orderNumber := firstOrderNumber
	for age := historyDuration; age > 0; {
		d.clock.lag.Store(int64(age))
		orderCount := 1
		if age >= time.Hour {
			orderCount = 6 + rand.N(3) + int(3*math.Sin(age.Hours()/3.5))
		}
		if age > time.Hour {
			age -= time.Hour
		} else {
			age -= 10 * time.Minute
		}
		var events []tidings.Event
		for range orderCount {
			orderNumber++
			events = append(events, buildOrderEvents([]string{featuredTenant, "globex", "initech"}[orderNumber%3], orderNumber)...)
		}
		if err := d.publishEvents(events); err != nil {
			return err
		}
		if err := d.waitForDueDeliveries(ctx); err != nil {
			return err
		}
		// The alert job runs only once per second, which is many hours of simulated time.
		if _, err := d.server.Maintenance.ReconcileAlerts(ctx); err != nil {
			return err
		}
	}
	if err := d.createSampleRecords(ctx); err != nil {
		return err
	}
	d.clock.lag.Store(0)
	return nil
}

// waitForDueDeliveries waits until no delivery is due, so that the clock never advances during an attempt.
func (d *demo) waitForDueDeliveries(ctx context.Context) error {
	return waitUntil(ctx, "deliveries", func() (bool, error) {
		backlog, err := d.server.Store.GetBacklog(ctx)
		return backlog.OldestDueAt.IsZero(), err
	})
}

// createSampleRecords populates the console's conditions, suppressions and keys pages.
func (d *demo) createSampleRecords(ctx context.Context) error {
	s := d.server.Service
	_, err := s.ApplyConditionUpdate(auth.NewSystemCaller(featuredTenant), service.ConditionUpdate{Kind: "alert", Key: "stock/TEA-250", Report: &tidings.Report{
		Data: []byte(`{"rule":"low_stock","summary":"Only 12 tins of TEA-250 are left","url":"https://shop.example/stock/TEA-250"}`)}})
	if err != nil {
		return err
	}
	_, err = s.CreateSuppression(ctx, auth.NewSystemCaller(""), tidings.NewSuppression{Subject: fmt.Sprintf("customer-%d", firstOrderNumber+1),
		AllTenants: true, Note: "Opt-out request, ticket 4821"})
	if err != nil {
		return err
	}
	_, err = s.CreateKey(ctx, auth.NewSystemCaller(""), tidings.NewKey{Role: tidings.RolePublisher, Description: "The shop's backend"})
	if err != nil {
		return err
	}
	_, err = s.CreateKey(ctx, auth.NewSystemCaller("globex"), tidings.NewKey{Role: tidings.RoleReader, Description: "Nightly reconciliation"})
	return err
}

// deliverFirstEvents publishes the events of one order, and waits until the server has recorded their deliveries as
// succeeded.
func (d *demo) deliverFirstEvents(ctx context.Context) error {
	since := d.clock.getTime()
	d.receiver.shouldFailNextRequest.Store(true)
	d.receiver.isPrintingEnabled.Store(true)
	events := buildOrderEvents(featuredTenant, firstOrderNumber)[:3]
	d.printPublished(events)
	if err := d.publishEvents(events); err != nil {
		return err
	}
	err := waitUntil(ctx, "the first events to be delivered", func() (bool, error) {
		page, err := d.server.Service.ListDeliveries(ctx, auth.NewSystemCaller(featuredTenant),
			tidings.DeliveryQuery{Destination: featuredDestination, State: tidings.Succeeded, Since: since})
		return len(page.Data) >= len(events), err
	})
	if err == nil {
		d.printDeliverySummary(len(events))
	}
	return err
}

// publishBackgroundEvents publishes to the other tenants until ctx is cancelled, so that the console shows live traffic.
func (d *demo) publishBackgroundEvents(ctx context.Context) error {
	for orderNumber := 2 * firstOrderNumber; ; orderNumber++ {
		for _, event := range buildOrderEvents([]string{"globex", "initech"}[orderNumber%2], orderNumber) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(backgroundEventInterval):
			}
			if err := d.publishEvents([]tidings.Event{event}); err != nil {
				return err
			}
		}
	}
}
