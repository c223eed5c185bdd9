package console

import (
	"fmt"
	"time"

	"github.com/tidings/tidings/internal/service"
)

// A chart is a stacked bar chart of attempts. Its coordinates are percentages, so it fits any width without scaling its text.
type chart struct {
	Bars        []chartBar
	YAxisLabels []string // from top to bottom
	XAxisTicks  []timestamp
	TickFormat  string // a key of timeFormats in times.js
	Total       service.AttemptStats
}

type chartBar struct {
	service.AttemptStats
	Start                           timestamp
	SlotX, SlotWidth                string // the hover area
	X, Width                        string
	SucceededSegment, FailedSegment barSegment
}

type barSegment struct{ Y, Height string }

// barPadding is the fraction of a slot's width on each side of its bar.
const barPadding = 0.16

// stepsPerTick has the step of each of periodOptions. Each value divides the step count, and puts a date's tick at its midnight.
var stepsPerTick = map[time.Duration]int{time.Minute: 15, time.Hour: 6, 6 * time.Hour: 4, 24 * time.Hour: 6}

func newChart(summary service.Summary) chart {
	var maxAttemptCount int64
	for _, stats := range summary.StatsByStep {
		maxAttemptCount = max(maxAttemptCount, countAttempts(stats))
	}
	axisMax := computeAxisMax(maxAttemptCount)
	c := chart{Total: summary.Total, YAxisLabels: []string{formatNumber(axisMax), formatNumber(axisMax / 2), "0"}, TickFormat: "time"}
	if summary.Step > time.Hour {
		c.TickFormat = "date"
	}
	// A nonzero count is at least 1% high, so that one failure among thousands of attempts is visible.
	computeHeight := func(count int64) float64 { return max(100*float64(count)/float64(axisMax), float64(min(count, 1))) }
	slotWidth := 100 / float64(len(summary.StatsByStep))
	for i, stats := range summary.StatsByStep {
		slotX := slotWidth * float64(i)
		succeededHeight, failedHeight := computeHeight(stats.Succeeded), computeHeight(stats.Failed)
		c.Bars = append(c.Bars, chartBar{
			AttemptStats: stats,
			Start:        formatTimestamp(summary.StepStarts[i]),
			SlotX:        formatLength(slotX), SlotWidth: formatLength(slotWidth),
			X: formatLength(slotX + slotWidth*barPadding), Width: formatLength(slotWidth * (1 - 2*barPadding)),
			SucceededSegment: barSegment{formatLength(100 - succeededHeight), formatLength(succeededHeight)},
			FailedSegment:    barSegment{formatLength(100 - succeededHeight - failedHeight), formatLength(failedHeight)},
		})
	}
	for i := 0; i < len(summary.StepStarts); i += stepsPerTick[summary.Step] {
		c.XAxisTicks = append(c.XAxisTicks, formatTimestamp(summary.StepStarts[i]))
	}
	return c
}

func formatLength(percentage float64) string { return fmt.Sprintf("%.2f%%", percentage) }

// computeAxisMax returns a round number that is at least maxValue. It is even, so that the middle label is an integer.
func computeAxisMax(maxValue int64) int64 {
	for scale := int64(1); ; scale *= 10 {
		for _, multiplier := range []int64{2, 4, 6, 8, 10, 12, 16} {
			if multiplier*scale >= maxValue {
				return multiplier * scale
			}
		}
	}
}
