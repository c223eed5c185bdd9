package cluster

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func TestClock_LocalWallClockStep_KeepsDatabaseTime(t *testing.T) {
	localTime, databaseTime := time.Now(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	clock := NewClock(func() time.Time { return localTime })
	clock.addSample(localTime, databaseTime, localTime)
	for _, step := range []time.Duration{0, 400 * 24 * time.Hour, -800 * 24 * time.Hour} {
		localTime, databaseTime = testutil.StepWallClock(localTime.Add(time.Second), step), databaseTime.Add(time.Second)
		beforeSample := clock.GetTime()
		clock.addSample(localTime, databaseTime, localTime)
		if !beforeSample.Equal(databaseTime) || !clock.GetTime().Equal(databaseTime) {
			t.Errorf("step=%s: time before the sample=%s, after=%s, expected %s", step, beforeSample, clock.GetTime(), databaseTime)
		}
	}
}

func TestClock_AddSample_MovesOnlyIfOffsetIsInconsistent(t *testing.T) {
	localTime := time.Now()
	databaseTime := localTime.Round(0).Add(time.Hour)
	clock := NewClock(func() time.Time { return localTime })
	clock.addSample(localTime, databaseTime, localTime)
	initialTime := clock.GetTime()

	clock.addSample(localTime, databaseTime.Add(time.Millisecond), localTime.Add(3*time.Second))
	testutil.AssertEqual(t, "change after a slow response", clock.GetTime().Sub(initialTime), 0)

	clock.addSample(localTime, databaseTime.Add(time.Minute), localTime)
	testutil.AssertEqual(t, "change after the database's clock moved", clock.GetTime().Sub(initialTime), time.Minute)
}
