package sim_test

import (
	"fmt"

	"github.com/braid/braid/sync/stabilize/sim"
)

// Eight nodes share five units. Every variable and every link starts with
// arbitrary contents.
func Example() {
	options := sim.Options{Seed: 1, Scheduler: sim.Distributed, Garbage: 3}
	system := sim.NewNetwork(sim.RandomGraph(1, 8, 4), sim.Load{Units: 5, MaxRequest: 3}, options)
	sim.Scramble(system)
	if _, err := sim.Stabilize(system, 100_000, 1000); err != nil {
		fmt.Println(err) // names the seed
	}
	fmt.Printf("%+v\n", system.Census())
	// Output: {Resources:5 Pushers:1 Priorities:1}
}

func ExampleWorstRing() {
	fmt.Println(sim.WorstRing(5, 6, sim.Distributed))
	// Output: 24 <nil>
}
