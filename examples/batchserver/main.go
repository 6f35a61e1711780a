// Batchserver registers user names in SQLite. Requests that arrive together
// share one transaction, and so one sync of the disk, yet each caller gets an
// answer of its own. On SIGTERM or Ctrl-C it answers the requests that it has
// accepted, and exits.
//
//	go run ./examples/batchserver [-db users.db] [-port 8080]
//	curl -X POST http://127.0.0.1:8080/users/ada
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/sync/initiate"
)

// A registration asks for a name, and is answered with the new user's ID.
type registration = *pipeline.Request[string, int64]

func main() {
	path := flag.String("db", "users.db", "the SQLite `file`")
	port := flag.Int("port", 8080, "the port on 127.0.0.1, or 0 for a free one")
	flag.Parse()

	db, err := open(*path)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
	if err != nil {
		log.Fatal(err)
	}
	signalled, restore := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(signalled, restore) // a second signal kills the process

	fmt.Printf("try: curl -X POST http://%s/users/ada\n", listener.Addr())
	if err := errors.Join(serve(context.Background(), listener, db, signalled.Done()), db.Close()); err != nil {
		log.Fatal(err)
	}
}

// serve answers requests until stop is closed and none is under way.
func serve(ctx context.Context, listener net.Listener, db *sql.DB, stop <-chan struct{}) error {
	inbox := pipeline.NewInbox[string, int64]()
	writer := func(ctx context.Context) error {
		return pipeline.Batch(inbox.Stream(), 500, time.Millisecond).Each(ctx, register(db))
	}
	frontEnd := func(ctx context.Context) error {
		defer inbox.Close() // ends the writer, once no handler needs it
		server := &http.Server{Handler: routes(inbox), ReadTimeout: 10 * time.Second}
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		select {
		case err := <-failed:
			return err
		case <-stop:
			return server.Shutdown(ctx)
		}
	}
	return initiate.Run(ctx, writer, frontEnd)
}

func routes(inbox *pipeline.Inbox[string, int64]) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /users/{name}", func(w http.ResponseWriter, r *http.Request) {
		switch id, err := inbox.Call(r.Context(), r.PathValue("name")); {
		case errors.Is(err, errTaken):
			http.Error(w, err.Error(), http.StatusConflict)
		case err != nil:
			http.Error(w, "the name could not be saved", http.StatusServiceUnavailable)
		default:
			w.WriteHeader(http.StatusCreated)
			fmt.Fprintln(w, id)
		}
	})
	return mux
}

// register returns the sink. A reply reaches its caller at once, so none is
// given before the commit.
func register(db *sql.DB) func(context.Context, []registration) error {
	return func(ctx context.Context, batch []registration) error {
		names := make([]string, len(batch))
		for i, request := range batch {
			names[i] = request.Value
		}
		ids, err := insert(ctx, db, names)
		if err != nil {
			log.Printf("saving %d names: %v", len(names), err)
		}
		for i, request := range batch {
			switch {
			case err != nil:
				request.Reply(0, err)
			case ids[i] == 0:
				request.Reply(0, errTaken)
			default:
				request.Reply(ids[i], nil)
			}
		}
		return nil // an error would end the run, and with it the service
	}
}
