package filter

// A pathNode is a node in the trie of all paths that a Group refers to.
type pathNode struct {
	checks            []check
	children          map[string]*pathNode // keyed by member name or decimal array index
	subtreeCheckCount int                  // checks of this node and its descendants
}

// A check is a comparison, with the index of its filter in the Group.
type check struct {
	*comparison
	filterIndex int
}

func (n *pathNode) insertCheck(segments []string, c check) {
	n.subtreeCheckCount++
	if len(segments) == 0 {
		n.checks = append(n.checks, c)
		return
	}
	if n.children == nil {
		n.children = map[string]*pathNode{}
	}
	if n.children[segments[0]] == nil {
		n.children[segments[0]] = &pathNode{}
	}
	n.children[segments[0]].insertCheck(segments[1:], c)
}

func splitPath(path, field string) ([]string, error) {
	var segments []string
	var segment []byte
	for i := 0; i <= len(path); i++ {
		switch {
		case i == len(path) || path[i] == '.':
			if len(segment) == 0 {
				return nil, newFieldError(field, `a path segment is empty: separate segments with single dots, and write \. for a literal dot`)
			}
			segments, segment = append(segments, string(segment)), segment[:0]
		case path[i] == '\\':
			i++
			if i == len(path) || path[i] != '.' && path[i] != '\\' {
				return nil, newFieldError(field, `a backslash must be followed by a dot or another backslash`)
			}
			fallthrough
		default:
			segment = append(segment, path[i])
		}
	}
	if len(segments) > MaxPathSegments {
		return nil, newFieldError(field, "a path can have at most %d segments", MaxPathSegments)
	}
	return segments, nil
}
