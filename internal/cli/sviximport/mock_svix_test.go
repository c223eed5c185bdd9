package sviximport_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const (
	sourceToken = "testsk_CANARY.eu"
	// shortSecret has 24 bytes, which is what Svix generates and the least that it accepts.
	shortSecret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX"
)

func formatID(prefix string, index int) string { return fmt.Sprintf("%s%027d", prefix, index) }

// A mockSvix serves the read operations of Svix's open-source server, with its paging and status codes.
type mockSvix struct {
	url string

	mu      sync.Mutex
	lists   map[string][]listItem // by path, in ascending order of key
	objects map[string]string     // by path
	// injectFault, if not nil, can write a response in place of the server's, and reports whether it did.
	injectFault func(http.ResponseWriter, *http.Request) bool
}

type listItem struct{ key, body string }

func startMockSvix(t *testing.T) *mockSvix {
	m := &mockSvix{lists: map[string][]listItem{"/app": nil, "/event-type": nil}, objects: map[string]string{}}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *mockSvix) setFaultInjector(injectFault func(http.ResponseWriter, *http.Request) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.injectFault = injectFault
}

func (m *mockSvix) setObject(path, body string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects[path] = body
}

func searchItems(items []listItem, key string) (index int, isFound bool) {
	return slices.BinarySearchFunc(items, key, func(item listItem, key string) int { return strings.Compare(item.key, key) })
}

func (m *mockSvix) setListItem(path, keyName, key, members string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	item := listItem{key, fmt.Sprintf(`{%q:%q,"createdAt":"2026-01-02T03:04:05Z","updatedAt":"2026-01-02T03:04:05Z",%s}`, keyName, key, members)}
	if index, isFound := searchItems(m.lists[path], key); isFound {
		m.lists[path][index] = item
	} else {
		m.lists[path] = slices.Insert(m.lists[path], index, item)
	}
}

func (m *mockSvix) setEventType(name, members string) {
	m.setListItem("/event-type", "name", name, members)
}

func (m *mockSvix) setApplication(index int, members string) (id string) {
	id = formatID("app_", index)
	m.setListItem("/app", "id", id, members)
	return id
}

// setEndpoint gives the endpoint shortSecret and no headers, and returns its path.
func (m *mockSvix) setEndpoint(applicationID string, index int, members string) (path string) {
	listPath, id := "/app/"+applicationID+"/endpoint", formatID("ep_", index)
	m.setListItem(listPath, "id", id, members)
	path = listPath + "/" + id
	m.setObject(path+"/secret", `{"key":"`+shortSecret+`"}`)
	m.setObject(path+"/headers", `{"headers":{},"sensitive":[]}`)
	return path
}

func (m *mockSvix) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	path := strings.TrimPrefix(r.URL.Path, "/api/v1")
	items, isList := m.lists[path]
	switch {
	case m.injectFault != nil && m.injectFault(w, r):
	case r.Header.Get("Authorization") != "Bearer "+sourceToken:
		http.Error(w, `{"code":"authentication_failed","detail":"Invalid token"}`, http.StatusUnauthorized)
	case r.Method != http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.objects[path] != "":
		fmt.Fprint(w, m.objects[path])
	case isList || strings.HasPrefix(path, "/app/") && strings.HasSuffix(path, "/endpoint"):
		writePage(w, r, items)
	default:
		http.Error(w, `{"code":"not_implemented","detail":"Unavailable in this edition"}`, http.StatusNotImplemented)
	}
}

func writePage(w http.ResponseWriter, r *http.Request, items []listItem) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit > 250 || query.Get("order") != "ascending" {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	index, isFound := searchItems(items, query.Get("iterator"))
	if isFound {
		index++
	}
	var page struct {
		Data     []jsontext.Value `json:"data"`
		Iterator *string          `json:"iterator"`
		Done     bool             `json:"done"`
	}
	for ; index < len(items) && len(page.Data) < limit; index++ {
		body := items[index].body
		if strings.Contains(body, `"archived":true`) && query.Get("include_archived") != "true" {
			continue
		}
		if query.Get("with_content") != "true" {
			body = strings.Replace(body, `"schemas":`, `"omitted":`, 1)
		}
		page.Data, page.Iterator = append(page.Data, jsontext.Value(body)), &items[index].key
	}
	page.Done = index == len(items)
	_ = json.MarshalWrite(w, page) // a failure truncates the response, which fails the test
}
