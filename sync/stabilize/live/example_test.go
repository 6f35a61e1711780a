package live_test

import (
	"fmt"
	"log"
	"net"
	"time"

	"github.com/braid/braid/sync/stabilize"
	"github.com/braid/braid/sync/stabilize/live"
)

// Two copies of a service elect a leader over TCP.
func Example() {
	const period = 100 * time.Millisecond
	leaders := make(chan uint64, 1)
	var earlier []string
	for _, id := range []uint64{1, 2} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		node := live.Start(period/4, func(send stabilize.Send[stabilize.Alive]) stabilize.Machine[stabilize.Alive] {
			return stabilize.NewElection(stabilize.ElectionConfig{ID: id, Period: period, Changed: func(leader uint64) {
				select { // a callback must not block
				case leaders <- leader:
				default:
				}
			}}, send)
		})
		defer node.Close()
		if _, err := node.ServeTCP(live.TCP{Listener: listener, Neighbors: earlier, Protocol: "election/1"}); err != nil {
			log.Fatal(err)
		}
		earlier = append(earlier, listener.Addr().String())
	}
	fmt.Println("node 2 follows", <-leaders)
	// Output: node 2 follows 1
}
