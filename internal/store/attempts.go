package store

import (
	"cmp"
	"slices"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// HasSucceeded reports whether the receiver confirmed the attempt. Only HTTP has a status.
func (a Attempt) HasSucceeded() bool {
	return a.Failure == "" && (a.Status/100 == 2 || a.Status == 0)
}

var selectAttempts = sqldb.BuildBulkSelect(selectDeliveryAttempts)

// LoadAttempts returns the attempts of each of deliveries, oldest first.
func (r Reader) LoadAttempts(deliveries []Delivery) (map[domain.DeliveryKey][]Attempt, error) {
	var attempts []Attempt
	argRows := buildArgRows(deliveries, func(d Delivery) sqldb.Args { return buildDeliveryArgs(d.Key) })
	err := r.withIndexPlan().queryBulk(selectAttempts, argRows, appendEachRow(&attempts, r.store.scanAttempt))
	slices.SortFunc(attempts, func(a, b Attempt) int { return cmp.Or(a.Number-b.Number, a.StartedAt.Compare(b.StartedAt)) })
	attemptsByDelivery := make(map[domain.DeliveryKey][]Attempt, len(deliveries))
	for _, attempt := range attempts {
		attemptsByDelivery[attempt.Key] = append(attemptsByDelivery[attempt.Key], attempt)
	}
	return attemptsByDelivery, err
}
