package chattemplate

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// An Event holds the JSON objects that placeholders select from.
type Event struct {
	Public []byte // the public event, whose members take precedence
	Data   []byte
}

// GetFieldText returns the value at a dot-separated path of member names and array indexes, or "" if it is
// absent or null. Any value other than a string is returned as written, so a number keeps every digit.
func (e Event) GetFieldText(path string) string {
	keys := strings.Split(path, ".")
	value := getChildValue(e.Public, keys[0])
	if value == nil {
		value = getChildValue(e.Data, keys[0])
	}
	for _, key := range keys[1:] {
		value = getChildValue(value, key)
	}
	return string(rawjson.ConvertToText(value))
}

// getChildValue returns the object member or array element that key selects in parent, or nil.
func getChildValue(parent []byte, key string) []byte {
	if bytes.HasPrefix(parent, []byte("[")) {
		return getArrayElement(parent, key)
	}
	object, _ := rawjson.ParseObject(parent) // a scalar has no members
	return object.GetValue(key)
}

func getArrayElement(array []byte, indexText string) []byte {
	index, err := strconv.ParseUint(indexText, 10, 64)
	if err != nil {
		return nil
	}
	scanner := rawjson.OpenScanner(array)
	defer scanner.Close()
	if _, err := scanner.ReadToken(); err != nil {
		return nil
	}
	for range index {
		if scanner.SkipValue() != nil {
			return nil
		}
	}
	element, err := scanner.ReadValue()
	if err != nil {
		return nil
	}
	return bytes.Clone(element) // element is invalid once the scanner is closed
}
