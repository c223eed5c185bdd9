package domain

import (
	"math/rand/v2"
	"testing"
	"time"
	"uuid"

	"github.com/tidings/tidings/internal/testutil"
)

var startTime = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

func TestSeq_NonMonotonicClock_IncreasesAndEncodesTime(t *testing.T) {
	random, now, last := rand.New(rand.NewPCG(1, 2)), startTime, Seq(0)
	for range 100_000 {
		now = now.Add(time.Duration(random.IntN(7)-2) * time.Microsecond)
		slot := random.Int64N(SlotCount)
		next := last.ComputeNext(now, slot)
		if next <= last || int64(next%SlotCount) != slot || next.GetTime().Before(now) || next.GetTime().Before(last.GetTime()) {
			t.Fatalf("last=%d slot=%d now=%s: next=%d, expected a later Seq of that slot", last, slot, now, next)
		}
		if actual := GetFirstSeqAt(now).GetTime(); !actual.Equal(now) {
			t.Fatalf("round-tripped time=%s, expected %s", actual, now)
		}
		last = next
	}
	if early, late := GetFirstSeqAt(time.Time{}), GetFirstSeqAt(startTime.AddDate(7000, 0, 0)); early != 0 || late <= last {
		t.Errorf("out-of-range times give %d and %d, expected 0 and more than %d", early, late, last)
	}
}

func TestParseDeliveryID_AcceptsExactlyFormattedKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		key := DeliveryKey{GetFirstSeqAt(startTime) + Seq(random.Int64N(1<<55)), DestinationKey(random.Int64N(1 << keyBits))}
		id := uuid.MustParse(key.FormatID())
		version, variant := id[6]>>4, id[8]>>6
		if actual, ok := ParseDeliveryID(key.FormatID()); !ok || actual != key || version != 7 || variant != 0b10 {
			t.Fatalf("id=%s parses as %v, expected a version 7 UUID of %v", id, actual, key)
		}
	}
	for _, text := range []string{"", "nonsense", uuid.Nil().String(), uuid.Max().String(), uuid.NewV4().String()} {
		if key, ok := ParseDeliveryID(text); ok {
			t.Errorf("%q parses as %v, expected a rejection", text, key)
		}
	}
}

func TestSelectOwner_MemberLeaves_MovesOnlyItsKeys(t *testing.T) {
	const keyCount = 3000
	keyCounts := map[NodeID]int{}
	for key := range int64(keyCount) {
		owner := SelectOwner([]NodeID{1, 2, 3}, key)
		keyCounts[owner]++
		if owner != 3 && SelectOwner([]NodeID{2, 1}, key) != owner {
			t.Fatalf("key %d moved from member %d, which did not leave", key, owner)
		}
	}
	if min(keyCounts[1], keyCounts[2], keyCounts[3]) < keyCount/4 {
		t.Errorf("keyCounts=%v, expected at least %d each", keyCounts, keyCount/4)
	}
}

// The expected values come from release 19f42fd. Receivers and other nodes depend on them.
func TestDerivedValues_MatchReleasedValues(t *testing.T) {
	key := DeliveryKey{GetFirstSeqAt(time.UnixMicro(1798859045000006)) + 5, 123456789}
	testutil.AssertEqual(t, "delivery id", key.FormatID(), "01a2d45a-b888-7018-815a-e4419d20aa26")
	for key, expected := range map[int64]NodeID{77: 33, 78: 11, 79: 33} {
		testutil.AssertEqual(t, "owner", SelectOwner([]NodeID{11, 22, 33}, key), expected)
	}
}
