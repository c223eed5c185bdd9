// Package filter evaluates a destination's filter against an event's data.
//
// All of a tenant's filters are evaluated in one pass over the data, regardless of the number of paths.
package filter

import (
	"fmt"
	"slices"

	"github.com/tidings/tidings"
)

// The limits of one filter.
const (
	MaxNodes        = 64       // comparisons and combinations; each has a bit in a bitSet
	MaxDepth        = 8        // nesting depth of combinations
	MaxListLength   = 1000     // values in one "in" list
	MaxBytes        = 64 << 10 // total size of paths and operands
	MaxPathSegments = 32       // member names and array indexes in one path
)

// An ValidationError identifies the invalid field of a filter, and describes the correction.
type ValidationError struct {
	Field   string // such as "filter.all[1].gt"
	Message string
}

func (e *ValidationError) Error() string { return e.Field + ": " + e.Message }

func newFieldError(field, format string, args ...any) error {
	return &ValidationError{Field: field, Message: fmt.Sprintf(format, args...)}
}

// A Filter is a compiled filter. It is safe for concurrent use.
type Filter struct {
	root           expression
	comparisons    []*comparison
	singletonGroup *Group
	absentResults  bitSet // the comparisons that are true if their path is absent
}

// A bitSet has one bit for each comparison of a filter.
type bitSet uint64

type operator int

const (
	operatorCompare operator = iota
	operatorAll
	operatorAny
	operatorNot
)

type expression struct {
	operator operator
	bit      bitSet       // set for operatorCompare
	operands []expression // set for the other operators
}

func (node *expression) evaluateExpression(results bitSet) bool {
	switch node.operator {
	case operatorAll:
		return !slices.ContainsFunc(node.operands, func(o expression) bool { return !o.evaluateExpression(results) })
	case operatorAny:
		return slices.ContainsFunc(node.operands, func(o expression) bool { return o.evaluateExpression(results) })
	case operatorNot:
		return !node.operands[0].evaluateExpression(results)
	default:
		return results&node.bit != 0
	}
}

// CompileFilter validates f and compiles it for matching. Its errors have type *ValidationError.
func CompileFilter(f tidings.Filter) (*Filter, error) {
	var c compiler
	root, err := c.compileExpression(f, "filter", 1)
	if err != nil {
		return nil, err
	}
	c.filter.root, c.filter.singletonGroup = root, NewGroup([]*Filter{&c.filter})
	return &c.filter, nil
}

type compiler struct {
	filter               Filter
	nodeCount, byteCount int
}

func (c *compiler) compileExpression(f tidings.Filter, field string, depth int) (expression, error) {
	c.nodeCount++
	formCount := countTrueValues(f.All != nil, f.Any != nil, f.Not != nil, f.Path != "")
	switch {
	case c.nodeCount > MaxNodes:
		return expression{}, newFieldError(field, `a filter can have at most %d comparisons and combinations: use "in" to list the values of one path`, MaxNodes)
	case depth > MaxDepth:
		return expression{}, newFieldError(field, "a filter can be nested at most %d levels deep", MaxDepth)
	case f.Path == "" && hasComparison(f):
		return expression{}, newFieldError(field+".path", `a comparison requires a "path", such as "order.total"`)
	case formCount == 0:
		return expression{}, newFieldError(field, `the filter is empty: set "all", "any", "not", or a "path" with a comparison`)
	case formCount > 1:
		return expression{}, newFieldError(field, `"all", "any", "not" and "path" are mutually exclusive: use separate filters under "all"`)
	case f.All != nil:
		return c.compileCombination(operatorAll, f.All, field+".all", depth)
	case f.Any != nil:
		return c.compileCombination(operatorAny, f.Any, field+".any", depth)
	case f.Not != nil:
		operand, err := c.compileExpression(*f.Not, field+".not", depth+1)
		return expression{operator: operatorNot, operands: []expression{operand}}, err
	default:
		return c.compileComparison(f, field)
	}
}

func (c *compiler) compileCombination(op operator, filters []tidings.Filter, field string, depth int) (expression, error) {
	if len(filters) == 0 {
		return expression{}, newFieldError(field, "must have at least one filter")
	}
	combined := expression{operator: op}
	for i, f := range filters {
		operand, err := c.compileExpression(f, fmt.Sprintf("%s[%d]", field, i), depth+1)
		if err != nil {
			return expression{}, err
		}
		combined.operands = append(combined.operands, operand)
	}
	return combined, nil
}

func (c *compiler) compileComparison(f tidings.Filter, field string) (expression, error) {
	c.byteCount += countOperandBytes(f)
	if c.byteCount > MaxBytes {
		return expression{}, newFieldError(field, "a filter's paths and values can total at most %d bytes", MaxBytes)
	}
	segments, err := splitPath(f.Path, field+".path")
	if err != nil {
		return expression{}, err
	}
	compiled, err := newComparison(f, field)
	if err != nil {
		return expression{}, err
	}
	compiled.path, compiled.bit = segments, 1<<(c.nodeCount-1)
	if compiled.requiresAbsent {
		c.filter.absentResults |= compiled.bit
	}
	c.filter.comparisons = append(c.filter.comparisons, compiled)
	return expression{operator: operatorCompare, bit: compiled.bit}, nil
}

func countOperandBytes(f tidings.Filter) int {
	total := len(f.Path) + len(f.Equal) + len(f.GT) + len(f.GTE) + len(f.LT) + len(f.LTE)
	for _, raw := range f.In {
		total += len(raw)
	}
	if f.Prefix != nil {
		total += len(*f.Prefix)
	}
	return total
}

func countTrueValues(conditions ...bool) int {
	trueCount := 0
	for _, condition := range conditions {
		if condition {
			trueCount++
		}
	}
	return trueCount
}
