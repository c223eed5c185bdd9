package svix

import (
	"regexp"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
	"github.com/tidings/tidings/internal/testutil"
)

func TestFormatID_Extremes_MatchKSUIDEncoding(t *testing.T) {
	testutil.AssertEqual(t, "minimum", svixid.Bits{}.FormatID(""), "000000000000000000000000000")
	testutil.AssertEqual(t, "maximum", svixid.Bits{1<<32 - 1, 1<<64 - 1, 1<<64 - 1}.FormatID(""), "aWgEPTl1tmebfsQzFP4bxwgy80V")
	for _, id := range []string{"aWgEPTl1tmebfsQzFP4bxwgy80W", "00000000000000000000000000", "00000000000000000000000000-"} {
		if _, isValid := svixid.ParseID("", id); isValid {
			t.Errorf("svixid.ParseID accepted %q", id)
		}
	}
}

func TestGenerateID_LaterMicrosecond_SortsLater(t *testing.T) {
	start, previous := time.Date(2027, 1, 1, 0, 0, 0, 999_990_000, time.UTC), ""
	for i := range 20 {
		id := generateID(applicationPrefix, start.Add(time.Duration(i)*time.Microsecond))
		if id <= previous || !regexp.MustCompile(`^app_[A-Za-z0-9]{27}$`).MatchString(id) {
			t.Fatalf("id=%s, expected an application id after %s", id, previous)
		}
		previous = id
	}
}

// Stored messages are found by this derivation, so it must never change.
func TestDeriveMessageID_KnownInput_IsStable(t *testing.T) {
	testutil.AssertEqual(t, "id", svixid.DeriveMessageID("app_1", "order-1"), "msg_000007mYf0Dlfqvz9s6QVpsnNCR")
}

func TestParseIterators_FormattedPositions_RoundTrip(t *testing.T) {
	now := time.Date(2027, 1, 8, 12, 0, 0, 123_456_000, time.UTC)
	seq := domain.GetFirstSeqAt(now) + 7
	position, _ := parseMessagePosition(formatMessagePosition(seq))
	testutil.AssertEqual(t, "position", position, seq)
	position, _ = parseMessagePosition(generateID(messagePrefix, now))
	testutil.AssertEqual(t, "position of a pruned message", position, domain.GetFirstSeqAt(now))
	for _, key := range []domain.AttemptKey{
		domain.NewAttemptKey(domain.DeliveryKey{Event: seq, Destination: 1<<54 - 3}, now),
		{Event: domain.MaxSeq, StartMicroseconds: svixid.MaxAttemptMicroseconds, DestinationSuffix: 1<<domain.AttemptDestinationBits - 1},
	} {
		parsed, isValid := svixid.ParseAttemptID(svixid.FormatAttemptID(key))
		if !isValid || parsed != key {
			t.Errorf("parsed=%v isValid=%t, expected %v", parsed, isValid, key)
		}
	}
}
