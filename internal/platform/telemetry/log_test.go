package telemetry_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/platform/telemetry"
)

func TestNewLogger_EachFormat_WritesOneLinePerEnabledRecord(t *testing.T) {
	for isJSON, expected := range map[bool]string{
		false: `level=INFO msg=slow duration=1.5s name="a\nb"`,
		true:  `"level":"INFO","msg":"slow","duration":"1.5s","name":"a\nb"}`,
	} {
		var out strings.Builder
		log := telemetry.NewLogger(&out, slog.LevelInfo, isJSON)
		log.Debug("hidden")
		log.Info("slow", "duration", 1500*time.Millisecond, "name", "a\nb")
		if actual := out.String(); strings.Count(actual, "\n") != 1 || !strings.HasSuffix(actual, expected+"\n") {
			t.Errorf("log output = %s, expected one line that ends with %s", actual, expected)
		}
	}
}
