package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline/durable/store"
)

// Names that databases are apt to confuse, or to take for something else.
var awkward = []string{"a", "A", "a ", "a\x00", "b", "\xff\xfe", "é", "'; --", "1", "01"}

// A history makes the same random calls on a store and on [Memory]. The two
// number their jobs differently, so jobs are compared by their values, which are
// all different.
type history struct {
	t      *testing.T
	random *rand.Rand
	sides  [2]store.Queue // the model, and the store
	claims [][2]store.Running
	serial int64
}

func compareWithModel(t *testing.T, q store.Queue, seed uint64, steps int) {
	model, _ := new(Memory).Queue(t.Context(), "model")
	h := &history{t: t, random: rand.New(rand.NewPCG(seed, 0)), sides: [2]store.Queue{model, q}, serial: int64(seed) << 32}
	calls := []func(){h.add, h.add, h.claim, h.claim, h.claimKeys, h.claimKeys, h.settle, h.settle, h.settle, h.markAlone, h.orphans, h.removeDead}
	for range steps {
		pick(h, calls)()
		h.agree("counts", func(_ int, q store.Queue) (any, error) { return q.Counts(t.Context()) })
		h.agree("emptiness", func(_ int, q store.Queue) (any, error) { return q.IsEmpty(t.Context()) })
	}
}

func pick[T any](h *history, choices []T) T { return choices[h.random.IntN(len(choices))] }

// agree makes a call on both sides, and compares the printed answers.
func (h *history) agree(what string, call func(side int, q store.Queue) (any, error)) {
	h.t.Helper()
	var answers [2]string
	for side, q := range h.sides {
		answer, err := call(side, q)
		require.NoError(h.t, err, what)
		answers[side] = fmt.Sprintf("%+v", answer)
	}
	require.Equal(h.t, answers[0], answers[1], what)
}

func (h *history) newJobs(most int) []store.Job {
	jobs := make([]store.Job, 1+h.random.IntN(most))
	withIDs := h.random.IntN(2) == 0
	for i := range jobs {
		h.serial++
		jobs[i] = store.Job{Value: fmt.Append(nil, h.serial), Key: pick(h, []string{"", pick(h, awkward)})}
		if withIDs {
			jobs[i].ID = pick(h, []string{"", pick(h, awkward), fmt.Sprint(h.random.IntN(20))})
		}
		switch h.random.IntN(20) {
		case 0:
			jobs[i].At = time.Now().Add(time.Hour).Truncate(time.Second)
		case 1:
			jobs[i].At = time.Now().Add(-time.Hour).Truncate(time.Second)
		}
	}
	return jobs
}

func (h *history) add() {
	jobs := h.newJobs(6)
	h.agree("add", func(_ int, q store.Queue) (any, error) { return nil, q.Add(h.t.Context(), jobs) })
}

func (h *history) claim() { h.claimWith(nil) }

func (h *history) claimKeys() {
	after, limit := pick(h, []string{"", pick(h, awkward)}), 1+h.random.IntN(8)
	var keys []string
	h.agree("last key", func(_ int, q store.Queue) (any, error) { return q.LastKey(h.t.Context()) })
	h.agree("keys", func(_ int, q store.Queue) (_ any, err error) {
		keys, err = q.Keys(h.t.Context(), after, limit, 0)
		return keys, err
	})
	h.claimWith(slices.Compact(slices.Sorted(slices.Values(append(keys, pick(h, awkward))))))
}

func (h *history) claimWith(keys []string) {
	h.serial++
	c := store.Claim{Token: h.serial, Worker: h.worker(), Limit: 1 + h.random.IntN(6), Bytes: pick(h, []int{1, 25, 1000, 1000}),
		Keys: keys, Each: 1 + h.random.IntN(3), PerKey: 1 + h.random.IntN(4)}
	var got [2][]store.Running
	h.agree("claim", func(side int, q store.Queue) (_ any, err error) {
		got[side], err = q.Claim(h.t.Context(), c)
		seen := slices.Clone(got[side])
		for i := range seen {
			seen[i].Seq = 0
		}
		return seen, err
	})
	for i := range got[0] {
		h.claims = append(h.claims, [2]store.Running{got[0][i], got[1][i]})
	}
}

func (h *history) worker() int64 { return h.serial&^(1<<32-1) + 1<<31 + h.random.Int64N(3) }

// settle ends some claimed jobs. Some stay on the list, to be settled again when
// their claims are stale.
func (h *history) settle() {
	var done [2][]store.Done
	var returned [2][]store.Return
	h.claims = slices.DeleteFunc(h.claims, func(job [2]store.Running) bool {
		if h.random.IntN(2) == 0 {
			return false
		}
		var then []store.Job
		if h.random.IntN(3) == 0 {
			then = h.newJobs(2)
			then[0].ID = pick(h, []string{then[0].ID, job[0].ID})
		}
		isDone := h.random.IntN(2) == 0
		r := store.Return{Tries: store.Tries{Failures: h.random.IntN(5), Crashes: h.random.IntN(5)},
			Delay: pick(h, []time.Duration{0, 0, 0, 0, time.Hour}), Cause: pick(h, []string{"", "", "it's é"})}
		for side := range job {
			if r.Ref = job[side].Ref; isDone {
				done[side] = append(done[side], store.Done{Ref: r.Ref, Then: then})
			} else {
				returned[side] = append(returned[side], r)
			}
		}
		return h.random.IntN(4) > 0
	})
	h.agree("settle", func(side int, q store.Queue) (any, error) {
		return nil, q.Settle(h.t.Context(), done[side], returned[side])
	})
	h.agree("promote", func(_ int, q store.Queue) (any, error) {
		moved, next, err := q.Promote(h.t.Context(), 10)
		return []any{moved, next == store.Never}, err
	})
}

func (h *history) markAlone() {
	for _, job := range h.claims {
		alone := h.random.IntN(3) > 0
		h.agree("mark", func(side int, q store.Queue) (any, error) {
			return nil, q.MarkAlone(h.t.Context(), job[side].Ref, alone)
		})
	}
}

func (h *history) orphans() {
	worker, ttl := h.worker(), pick(h, []time.Duration{0, time.Hour})
	h.agree("orphans", func(_ int, q store.Queue) (any, error) {
		require.NoError(h.t, q.Renew(h.t.Context(), worker, ttl))
		orphans, err := q.Orphans(h.t.Context())
		var seen []string
		for _, job := range orphans {
			seen = append(seen, fmt.Sprint(job.Token, job.Worker, job.Tries, job.Alone))
		}
		slices.Sort(seen)
		return seen, err
	})
}

func (h *history) removeDead() {
	limit, requeue := 1+h.random.IntN(5), h.random.IntN(2) == 0
	h.agree("dead", func(_ int, q store.Queue) (any, error) {
		dead, _, err := q.Dead(h.t.Context(), 0, limit)
		require.NoError(h.t, err)
		seqs, seen := []int64{1 << 60}, ""
		for _, d := range dead {
			require.WithinDuration(h.t, time.Now(), d.Died, time.Hour)
			seqs, seen = append(seqs, d.Seq), seen+strings.Join([]string{string(d.Value), d.ID, d.Key, d.Cause}, "|")
		}
		slices.Reverse(seqs)
		return seen, q.RemoveDead(h.t.Context(), seqs, requeue)
	})
}
