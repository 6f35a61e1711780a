// Uploads keeps an HTTP handler's memory within a budget, with a semaphore that
// counts bytes. Small uploads share the budget, and a large one waits its turn.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/braid/braid/sync/semaphore"
)

const megabyte = 1 << 20

func withinBudget(budget *semaphore.Semaphore, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength < 0 {
			http.Error(w, "length required", http.StatusLengthRequired)
			return
		}
		switch err := budget.Acquire(r.Context(), r.ContentLength); {
		case errors.Is(err, semaphore.ErrTooLarge):
			http.Error(w, "too large", http.StatusRequestEntityTooLarge)
		case err != nil:
			http.Error(w, "gave up waiting", http.StatusServiceUnavailable)
		default:
			defer budget.Release(r.ContentLength)
			next(w, r)
		}
	}
}

// store stands for work that needs the whole body in memory.
func store(w http.ResponseWriter, r *http.Request) {
	body := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Fprintf(w, "stored as %.4x\n", sha256.Sum256(body))
}

func main() {
	handler := withinBudget(semaphore.New(8*megabyte, semaphore.MaxRequest(6*megabyte)), store)

	sizes := []int{1, 6, 2, 7, 3}
	replies := make([]httptest.ResponseRecorder, len(sizes))
	var clients sync.WaitGroup
	for i, size := range sizes {
		replies[i] = *httptest.NewRecorder()
		clients.Go(func() {
			handler(&replies[i], httptest.NewRequest(http.MethodPut, "/", strings.NewReader(strings.Repeat("x", size*megabyte))))
		})
	}
	clients.Wait()
	for i, reply := range replies {
		fmt.Printf("%d MB: %d %s", sizes[i], reply.Code, reply.Body)
	}
}
