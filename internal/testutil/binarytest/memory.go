package binarytest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

var peakMemoryPattern = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// ReadPeakMemory returns the highest resident memory of the running process in bytes. It works only on Linux.
func (s *Server) ReadPeakMemory() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	if err != nil {
		return 0, err
	}
	match := peakMemoryPattern.FindSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("process %d has exited", s.Process.Pid)
	}
	peakKiB, err := strconv.Atoi(string(match[1]))
	return peakKiB << 10, err
}
