package fairshare

import "testing"

func fillLedger(l *Ledger[string], key string) {
	for l.CanAcquire(key, 1) {
		l.AddUsage(key, 1)
	}
}

func TestLedger_SoleKey_UsesThreeQuartersAndLeavesTheRestToAnother(t *testing.T) {
	l := NewLedger[string](100)
	fillLedger(l, "a")
	if actual := l.GetUsage("a"); actual != 75 {
		t.Errorf("usage=%d, expected 75", actual)
	}
	if !l.CanAcquire("b", 25) || l.CanAcquire("b", 26) {
		t.Error("expected the first item of a new key to be admitted up to exactly the free capacity of 25")
	}
}

func TestLedger_BusyKeys_ConvergeOnEqualShares(t *testing.T) {
	l := NewLedger[string](700)
	fillLedger(l, "a")
	for range 700 {
		fillLedger(l, "b")
		l.RemoveUsage("a", 1)
		fillLedger(l, "a")
	}
	if a, b := l.GetUsage("a"), l.GetUsage("b"); a < 295 || b < 295 || a+b > 600 {
		t.Errorf("usage of a=%d and b=%d, expected about 300 each", a, b)
	}
}

func TestLedger_ItemAboveCapacity_IsAdmittedOnlyAlone(t *testing.T) {
	l := NewLedger[string](10)
	if !l.CanAcquire("a", 11) {
		t.Error("an empty ledger rejected amount=11")
	}
	l.AddUsage("a", 11)
	if l.CanAcquire("b", 1) {
		t.Error("an overcommitted ledger admitted amount=1")
	}
	l.RemoveUsage("a", 11)
	if len(l.usageByKey) != 0 || l.GetTotalUsage() != 0 {
		t.Errorf("usageByKey=%v, totalUsage=%d after the release, expected none", l.usageByKey, l.GetTotalUsage())
	}
}
