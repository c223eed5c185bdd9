package yamltree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const maxReportedErrors = 100

// A ValidationError is an error at one line of a file.
type ValidationError struct {
	File    string
	Line    int
	Message string
}

// ValidationErrors lists the errors of a file, sorted by line.
type ValidationErrors []ValidationError

func (e ValidationErrors) Error() string {
	lines := make([]string, len(e))
	for i, validationError := range e {
		lines[i] = fmt.Sprintf("%s:%d: %s", validationError.File, validationError.Line, validationError.Message)
	}
	return strings.Join(lines, "\n")
}

type sourceFile struct {
	name             string
	validationErrors ValidationErrors
	errorCount       int // includes duplicates and errors beyond maxReportedErrors
}

func (f *sourceFile) reportError(line int, format string, args ...any) {
	f.errorCount++
	if len(f.validationErrors) == maxReportedErrors {
		return
	}
	if validationError := (ValidationError{f.name, line, fmt.Sprintf(format, args...)}); !slices.Contains(f.validationErrors, validationError) {
		f.validationErrors = append(f.validationErrors, validationError)
	}
}

// ReportError records a validation error at n's line.
func (n *Node) ReportError(format string, args ...any) { n.file.reportError(n.Line, format, args...) }

// RunWithoutErrors calls read and reports whether it recorded no error in n's file.
func (n *Node) RunWithoutErrors(read func()) bool {
	initialErrorCount := n.file.errorCount
	read()
	return n.file.errorCount == initialErrorCount
}

// GetErrors returns the errors recorded in n's file as ValidationErrors, or nil.
func (n *Node) GetErrors() error {
	if len(n.file.validationErrors) == 0 {
		return nil
	}
	slices.SortStableFunc(n.file.validationErrors, func(a, b ValidationError) int { return cmp.Compare(a.Line, b.Line) })
	return n.file.validationErrors
}
