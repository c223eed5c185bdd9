package atomicfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings/internal/platform/atomicfile"
)

func TestReplaceFile_WriteSucceedsOrFails_ReplacesAtomically(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "file")
	assertContent := func(phase, expected string) {
		t.Helper()
		if actual, _ := os.ReadFile(path); string(actual) != expected {
			t.Errorf("%s: file content = %q, expected %q", phase, actual, expected)
		}
	}
	for _, step := range []struct {
		content, expectedBefore, expectedAfter string
		writeErr                               error
	}{
		{"first", "", "first", nil},
		{"partial", "first", "first", errors.New("disk full")},
		{"third", "first", "third", nil},
	} {
		err := atomicfile.ReplaceFile(path, func(tempPath string) error {
			defer assertContent("during the write", step.expectedBefore)
			return errors.Join(os.WriteFile(tempPath, []byte(step.content), 0o600), step.writeErr)
		})
		if !errors.Is(err, step.writeErr) {
			t.Errorf("error = %v, expected %v", err, step.writeErr)
		}
		assertContent("after ReplaceFile", step.expectedAfter)
		if entries, _ := os.ReadDir(directory); len(entries) != 1 {
			t.Errorf("directory entries = %v, expected only the target file", entries)
		}
	}
}
