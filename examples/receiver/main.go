// Receiver maintains a list of Foreshock's active matches in SQLite, from both webhooks and the feed.
// See README.md.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/receiver"
	"github.com/tidings/tidings/receiver/inbox"
)

var (
	listenAddress   = flag.String("listen", "127.0.0.1:9000", "address for POST /webhooks and GET /matches")
	databasePath    = flag.String("db", "matches.db", "SQLite file")
	destinationFlag = flag.String("destination", "", "id of the destination that sends the webhooks")
	syncInterval    = flag.Duration("interval", time.Minute, "interval between feed syncs")
)

func main() {
	flag.Parse()
	if err := runReceiver(); err != nil {
		log.Fatal(err)
	}
}

func runReceiver() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, name := range []string{"TIDINGS_URL", "TIDINGS_KEY", "TIDINGS_SECRET"} {
		if os.Getenv(name) == "" {
			return fmt.Errorf("environment variable %s is not set: see README.md", name)
		}
	}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(*databasePath)+"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return fmt.Errorf("open %s: %w", *databasePath, err)
	}

	rcv, err := receiver.New(receiver.Config{Profile: "foreshock", Secrets: []string{os.Getenv("TIDINGS_SECRET")}})
	if err != nil {
		return err
	}
	eventInbox, err := inbox.Open(ctx, inbox.Config{DB: db, Dialect: inbox.SQLite, Receiver: rcv, Timeout: 2 * time.Second})
	if err != nil {
		return err
	}
	list := matchList{db, eventInbox}
	feed := &receiver.Reconciler{
		Receiver: rcv,
		Client:   tidings.NewClient(os.Getenv("TIDINGS_URL"), os.Getenv("TIDINGS_KEY")),
		Store:    eventInbox,
		Query:    tidings.FeedQuery{Destination: *destinationFlag},
		Interval: *syncInterval,
		Resync:   list.resyncMatches,
	}
	feed.Client.Retries = 0 // the reconciler retries, and Check reports the failure until then

	mux := http.NewServeMux()
	mux.Handle("POST /webhooks", rcv.Handler(eventInbox.Store))
	mux.Handle("GET /matches", newMatchesHandler(list, feed))
	listener, err := net.Listen("tcp", *listenAddress)
	if err != nil {
		return err
	}
	log.Printf("listening on http://%s", listener.Addr())
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second}

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { eventInbox.Run(ctx, list.applyMessage); return nil })
	g.Go(func() error { return feed.Run(ctx) })
	g.Go(func() error { return server.Serve(listener) })
	g.Go(func() error { <-ctx.Done(); return server.Shutdown(context.Background()) })
	if err := g.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// newMatchesHandler responds with 503 while the list may be incomplete, so that an empty list is never mistaken for no matches.
func newMatchesHandler(list matchList, feed *receiver.Reconciler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		warning := errors.Join(feed.Check(), list.checkInbox(r.Context()))
		active, err := list.listActiveMatches(r.Context())
		response := struct {
			Active  []match `json:"active"`
			Warning string  `json:"doubt,omitzero"`
		}{Active: active}
		w.Header().Set("Content-Type", "application/json")
		warning = errors.Join(warning, err)
		if warning != nil {
			response.Warning = warning.Error()
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(response) // fails only if the client has disconnected
	}
}
