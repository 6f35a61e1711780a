package stabilize_test

import (
	"fmt"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// A machine moves only when it is given a message or the time.
func ExampleElection() {
	node := stabilize.NewElection(
		stabilize.ElectionConfig{ID: 7, Period: time.Second, Changed: func(leader uint64) { fmt.Println("leader:", leader) }},
		func(port int, m stabilize.Alive) { fmt.Printf("send %+v on port %d\n", m, port) })
	node.Connect(0)
	node.Receive(0, stabilize.Alive{ID: 3})
	for range 10 { // node 3 has gone silent
		node.Advance(time.Second)
	}
	// Output:
	// leader: 3
	// leader: 7
	// send {ID:7} on port 0
}
