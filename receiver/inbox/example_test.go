package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/receiver"
	"github.com/tidings/tidings/receiver/inbox"
)

// Webhooks and the feed write to one inbox, and one function processes the events of both.
func Example() {
	ctx := context.Background()
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	exitOnError(err)
	rcv, err := receiver.New(receiver.Config{Secrets: []string{os.Getenv("TIDINGS_SECRET")}})
	exitOnError(err)
	eventInbox, err := inbox.Open(ctx, inbox.Config{DB: db, Dialect: inbox.PostgreSQL, Receiver: rcv})
	exitOnError(err)

	http.Handle("POST /webhooks", rcv.Handler(eventInbox.Store))
	feed := &receiver.Reconciler{Receiver: rcv, Store: eventInbox, Client: tidings.NewClient(os.Getenv("TIDINGS_URL"), os.Getenv("TIDINGS_KEY"))}
	go func() { exitOnError(feed.Run(ctx)) }()
	go eventInbox.Run(ctx, func(_ context.Context, m *inbox.Message) error {
		log.Println(m.Type, m.ID)
		return nil
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:9000", nil))
}

// openExampleInbox returns an in-memory inbox that contains one event.
func openExampleInbox() (*inbox.Inbox, *sql.DB) {
	db, err := sql.Open("sqlite", ":memory:?_pragma=busy_timeout(5000)")
	exitOnError(err)
	db.SetMaxOpenConns(1)
	rcv, err := receiver.New(receiver.Config{FeedOnly: true})
	exitOnError(err)
	eventInbox, err := inbox.Open(context.Background(), inbox.Config{DB: db, Dialect: inbox.SQLite, Receiver: rcv, Logger: slog.New(slog.DiscardHandler)})
	exitOnError(err)
	exitOnError(eventInbox.Store(context.Background(), newEvent("e1")))
	return eventInbox, db
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleInbox_Store() {
	eventInbox, db := openExampleInbox()
	defer db.Close()
	fmt.Println(eventInbox.Store(context.Background(), newEvent("e1"))) // a duplicate
	stats, _ := eventInbox.Stats(context.Background())
	fmt.Println(stats.Pending)
	// Output:
	// <nil>
	// 1
}

func ExampleMessage_Tx() {
	eventInbox, db := openExampleInbox()
	defer db.Close()
	_, err := db.Exec(`CREATE TABLE orders (event_id text)`)
	exitOnError(err)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go eventInbox.Run(ctx, func(ctx context.Context, m *inbox.Message) error {
		tx, err := m.Tx()
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO orders VALUES ($1)`, m.ID)
		return err
	})
	exitOnError(eventInbox.Flush(ctx))
	var id string
	exitOnError(db.QueryRow(`SELECT event_id FROM orders`).Scan(&id))
	fmt.Println(id)
	// Output: e1
}

func ExampleInbox_SetAside() {
	eventInbox, db := openExampleInbox()
	defer db.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go eventInbox.Run(ctx, func(context.Context, *inbox.Message) error { return inbox.Permanent(errors.New("no such order")) })
	exitOnError(eventInbox.Flush(ctx))
	for failure, err := range eventInbox.SetAside(ctx) {
		exitOnError(err)
		fmt.Println(failure.Key, failure.Error)
		exitOnError(eventInbox.Discard(ctx, failure.Key)) // or Retry, after fixing the cause
	}
	// Output: e1 no such order
}

func ExampleInbox_Advance() {
	eventInbox, db := openExampleInbox()
	defer db.Close()
	exitOnError(eventInbox.Advance(context.Background(), []receiver.Event{newEvent("e1"), newEvent("e2")}, "after-e2"))
	fmt.Println(eventInbox.Cursor(context.Background()))
	// Output: after-e2 <nil>
}

func ExampleDialect_Schema() {
	firstClause, _, _ := strings.Cut(inbox.PostgreSQL.Schema(), " (")
	fmt.Println(firstClause)
	// Output: CREATE TABLE IF NOT EXISTS tidings_inbox
}
