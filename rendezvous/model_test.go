package rendezvous_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/rendezvous"
)

// A visit is one call or ticket, and what the model expects of it.
type visit struct {
	side, gave int
	over       bool
	got        int
	err        error

	done      <-chan struct{}
	settle    func() (int, error)
	withdrawn error // what settling early returns
}

func blockingVisit(s *modeltest.Script, f func(context.Context) (int, error)) *visit {
	var got int
	call := s.Start(func(ctx context.Context) (err error) {
		got, err = f(ctx)
		return err
	})
	return &visit{done: call.Done(), withdrawn: context.Canceled, settle: func() (int, error) {
		err := call.Settle()
		return got, err
	}}
}

// playVisits keeps the visits that are not over in a list, oldest first. After
// each action, meet marks those of them that the model says have met.
func playVisits(s *modeltest.Script, sides int, arrive func(side, give int) *visit, leave func(), stats func() rendezvous.Stats, meet func([]*visit)) {
	var visits []*visit
	closed, step := false, 0
	s.Play(func() []modeltest.Action {
		step++
		var actions []modeltest.Action
		for side := range sides {
			actions = append(actions, modeltest.Action{Name: fmt.Sprint("arrive on side ", side), Do: func() {
				v := arrive(side, step)
				v.side, v.gave = side, step
				visits = append(visits, v)
			}})
		}
		for i, v := range visits {
			actions = append(actions, modeltest.Action{Name: fmt.Sprint("withdraw #", i), Do: func() {
				for range 2 {
					_, err := v.settle()
					modeltest.Agree(s, "withdrawal", err, v.withdrawn)
				}
				visits = slices.Delete(visits, i, i+1)
			}})
		}
		if s.MayEnd() {
			actions = append(actions, modeltest.Action{Name: "close", Do: func() { leave(); closed = true }})
		}
		return actions
	}, func() {
		if !closed {
			meet(visits)
		}
		visits = slices.DeleteFunc(visits, func(v *visit) bool {
			if closed {
				v.over, v.err = true, rendezvous.ErrClosed
			}
			modeltest.Agree(s, "done", modeltest.IsClosed(v.done), v.over)
			if v.over {
				got, err := v.settle()
				modeltest.Agree(s, "error", err, v.err)
				modeltest.Agree(s, "value", got, v.got)
			}
			return v.over
		})
		got := stats()
		s.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, len(visits))
	})
}

func TestPairAgreesWithModel(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		var parties [2]*rendezvous.Party[int, int]
		parties[0], parties[1] = rendezvous.Pair[int, int]()
		selecting := s.Forms()
		playVisits(s, 2, func(side, give int) *visit {
			if selecting() {
				offer := parties[side].Offer(give)
				return &visit{done: offer.Done(), settle: offer.Settle, withdrawn: rendezvous.ErrWithdrawn}
			}
			return blockingVisit(s, func(ctx context.Context) (int, error) { return parties[side].Meet(ctx, give) })
		}, parties[0].Close, func() rendezvous.Stats {
			a, b := parties[0].Stats(), parties[1].Stats()
			return rendezvous.Stats{Waiting: a.Waiting + b.Waiting, Waits: a.Waits + b.Waits, Waited: a.Waited + b.Waited}
		}, func(visits []*visit) {
			if i := slices.IndexFunc(visits, func(v *visit) bool { return v.side != visits[0].side }); i >= 0 {
				a, b := visits[0], visits[i]
				a.over, a.got, b.over, b.got = true, b.gave, true, a.gave
			}
		})
	})
}

func TestBarrierAgreesWithModel(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		parties := 1 + s.Choose("other parties", 4)
		b, selecting := rendezvous.NewBarrier(parties), s.Forms()
		playVisits(s, 1, func(int, int) *visit {
			if selecting() {
				a := b.Arrive()
				return &visit{done: a.Done(), settle: func() (int, error) { return 0, a.Settle() }, withdrawn: rendezvous.ErrWithdrawn}
			}
			return blockingVisit(s, func(ctx context.Context) (int, error) { return 0, b.Wait(ctx) })
		}, b.Close, b.Stats, func(visits []*visit) {
			for _, v := range visits {
				v.over = len(visits) == parties
			}
		})
	})
}
