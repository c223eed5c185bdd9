package tidings

import (
	"fmt"
	"time"
)

// A Duration is a time.Duration that is encoded as text, such as "90s" or "24h".
type Duration time.Duration

// String omits the zero units that time.Duration prints: "24h", not "24h0m0s".
func (d Duration) String() string {
	switch duration := time.Duration(d); {
	case duration != 0 && duration%time.Hour == 0:
		return fmt.Sprintf("%dh", duration/time.Hour)
	case duration != 0 && duration%time.Minute == 0:
		return fmt.Sprintf("%dm", duration/time.Minute)
	default:
		return duration.String()
	}
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	duration, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a duration: write a number and a unit, such as 30s, 5m or 24h", text)
	}
	*d = Duration(duration)
	return nil
}
