package receiver_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/tidings/tidings/receiver"
)

func Example() {
	rcv, err := receiver.New(receiver.Config{Profile: "standard", Secrets: []string{os.Getenv("TIDINGS_SECRET")}})
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /webhooks", rcv.Handler(func(_ context.Context, e receiver.Event) error {
		log.Println(e.Type, e.ID)
		return nil
	}))
}

// loadPublishedVector returns Mosaicdeck's published test vector, and a receiver whose clock matches its timestamp.
func loadPublishedVector() (*receiver.Receiver, *http.Request) {
	rcv, err := receiver.New(receiver.Config{
		Profile: "mosaicdeck",
		Secrets: []string{"whs_test_3c8e1f5a9b2d4e6f7a8b9c0d1e2f3a4b"},
		Now:     func() time.Time { return time.Unix(1759000000, 0) },
	})
	if err != nil {
		log.Fatal(err)
	}
	req := httptest.NewRequest(http.MethodPost, "/hooks/sitedeck", strings.NewReader(`{"id":"ae_01J9Z","rule":"site_down","state":"firing"}`))
	req.Header.Set("Mosaicdeck-Signature", "t=1759000000,v1=a2b19d229a88960c487cbb054ced7af7a6adce1b0ddeb40c06c5496f82a545a6")
	return rcv, req
}

func ExampleReceiver_Handler() {
	rcv, req := loadPublishedVector()
	handler := rcv.Handler(func(_ context.Context, e receiver.Event) error {
		fmt.Println(e.ID, e.Key)
		return nil
	})
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, req)
	fmt.Println(w.Code)
	// Output:
	// ae_01J9Z ["ae_01J9Z","firing",null]
	// 204
}

func ExampleReceiver_Verify() {
	rcv, req := loadPublishedVector()
	event, err := rcv.Verify(req)
	fmt.Println(event.ID, err)
	// Output: ae_01J9Z <nil>
}

func ExampleReceiver_SetSecrets() {
	rcv, req := loadPublishedVector()
	if err := rcv.SetSecrets("whs_the_next_secret"); err != nil {
		log.Fatal(err)
	}
	_, err := rcv.Verify(req)
	fmt.Println(err)
	// Output: no signature matches
}

func ExampleStatus() {
	rcv, req := loadPublishedVector()
	req.Header.Del("Mosaicdeck-Signature")
	_, err := rcv.Verify(req)
	fmt.Println(receiver.Status(err), err)
	// Output: 400 malformed request: the Mosaicdeck-Signature header is missing
}

func ExampleNew() {
	_, err := receiver.New(receiver.Config{
		Profile: "acme",
		Catalog: []byte("profiles:\n  acme: {extends: stripe, signature: {header: Acme-Signature}}"),
		Secrets: []string{""},
	})
	fmt.Println(err)
	// Output: receiver: secret 1 of 1: the secret is empty
}

func ExampleReceiver_ReadEvent() {
	rcv, _ := receiver.New(receiver.Config{FeedOnly: true})
	e, _ := rcv.ReadEvent([]byte(`{"id":"e1","type":"order.paid","timestamp":"2026-03-01T12:00:00Z","data":{"total": 1.10}}`))
	fmt.Println(e.Key, e.Type, e.OccurredAt, string(e.Data))
	// Output: e1 order.paid 2026-03-01 12:00:00 +0000 UTC {"total": 1.10}
}

func ExampleReceiver_Validate() {
	rcv, _ := receiver.New(receiver.Config{FeedOnly: true, Validate: func(e receiver.Event) error {
		if !strings.HasPrefix(e.Type, "order.") {
			return errors.New("type is not an order event")
		}
		return nil
	}})
	fmt.Println(rcv.Validate(receiver.Event{Type: "user.created"}))
	// Output: invalid event: type is not an order event
}

func ExampleReconciler_Check() {
	var feed receiver.Reconciler
	fmt.Println(feed.Check())
	// Output: not up to date with the feed: no sync has completed yet
}
