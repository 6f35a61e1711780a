package live

import (
	"net"
	"slices"
	"sync"
)

// Connect links two runners of one process by channels, until either closes or
// cut is called.
func Connect[M any](a, b *Runner[M]) (cut func()) {
	there, back, done := make(chan []M), make(chan []M), make(chan struct{})
	cut = sync.OnceFunc(func() { close(done) })
	attach := func(r *Runner[M], in <-chan []M, out chan<- []M) {
		// The only error is that the link was cut.
		if !r.spawn(func() { _ = r.serve(channelLink[M]{in, out, done, cut}, 0) }) {
			cut()
		}
	}
	attach(a, back, there)
	attach(b, there, back)
	return cut
}

// channelLink's channels are unbuffered, so what has been sent has arrived.
type channelLink[M any] struct {
	in   <-chan []M
	out  chan<- []M
	done <-chan struct{}
	cut  func()
}

func (l channelLink[M]) send(batch []M) error {
	select {
	case l.out <- slices.Clone(batch):
		return nil
	case <-l.done:
		return net.ErrClosed
	}
}

func (l channelLink[M]) receive() ([]M, error) {
	select {
	case batch := <-l.in:
		return batch, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (l channelLink[M]) closeSend() { l.cut() }
func (l channelLink[M]) close()     { l.cut() }
