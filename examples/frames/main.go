// Frames passes large images from a camera to an encoder through one buffer,
// which they use in turn. No frame is copied or allocated.
package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/sync/slot"
)

type frame struct {
	number int
	pixels [1920 * 1080]byte
}

// inTurn waits for the buffer, and hands it to the other side after use.
func inTurn(ctx context.Context, turn *slot.Turn[frame], use func(*frame)) error {
	defer turn.Release()
	select {
	case <-turn.Ready():
	case <-ctx.Done():
		return ctx.Err()
	}
	f, err := turn.Buffer()
	if err != nil {
		return err
	}
	use(f)
	return turn.Commit()
}

func capture(ctx context.Context, frames *slot.Slot[frame]) error {
	defer frames.Close()
	for n := 1; n <= 3; n++ {
		err := inTurn(ctx, frames.RequestPut(), func(f *frame) {
			f.number = n
			for i := range f.pixels {
				f.pixels[i] = byte(i * n)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func encode(ctx context.Context, frames *slot.Slot[frame]) error {
	for {
		err := inTurn(ctx, frames.RequestTake(), func(f *frame) {
			fmt.Printf("frame %d: %08x\n", f.number, crc32.ChecksumIEEE(f.pixels[:]))
		})
		if errors.Is(err, slot.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func main() {
	frames := slot.New[frame]()
	group, ctx := errgroup.WithContext(context.Background())
	group.Go(func() error { return capture(ctx, frames) })
	group.Go(func() error { return encode(ctx, frames) })
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
}
