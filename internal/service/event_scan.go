package service

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A scan ends, even with a short page, after it has skipped maxSkippedEvents or read maxScannedBytes.
const (
	maxSkippedEvents = 500
	maxScannedBytes  = 8 << 20
)

type eventScanResult struct {
	events    []store.Event
	lastSeq   domain.Seq // of the last event that was included or skipped; 0 if there was none
	remaining store.SeqRange
}

// scanMatchingEvents returns up to limit events for which shouldInclude is true, with a bounded amount of work.
func scanMatchingEvents(reader store.Reader, scan store.EventScan, limit int, shouldInclude func(store.Event) (bool, error)) (result eventScanResult, err error) {
	skippedCount, scannedBytes := 0, 0
	for {
		// The read-ahead grows with skippedCount, so that a selective filter needs few queries.
		scan.Limit = limit + 1 - len(result.events) + min(skippedCount, maxSkippedEvents-skippedCount)
		events, remaining, err := reader.ScanEvents(scan)
		if err != nil {
			return result, err
		}
		for _, event := range events {
			isIncluded, err := shouldInclude(event)
			switch {
			case err != nil:
				return result, err
			case isIncluded && len(result.events) == limit:
				result.remaining = scan.SkipThrough(result.lastSeq)
				return result, nil
			case isIncluded:
				result.events = append(result.events, event)
			default:
				skippedCount++
			}
			result.lastSeq = event.Seq
			scannedBytes += event.Size
		}
		if len(events) < scan.Limit || remaining.IsEmpty() || skippedCount >= maxSkippedEvents || scannedBytes >= maxScannedBytes {
			result.remaining = remaining
			return result, nil
		}
		scan.SeqRange = remaining
	}
}
