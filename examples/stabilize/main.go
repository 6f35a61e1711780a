// Stabilize runs a self-stabilizing algorithm in the simulator, injects a fault,
// and prints the recovery step by step.
//
//	go run ./examples/stabilize ring
//	go run ./examples/stabilize election --fault restart --delay 200ms
//	go run ./examples/stabilize ring --nodes 5 --worst
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/braid/braid/sync/stabilize/sim"
)

const usage = `usage: stabilize ALGORITHM [flags]

  ring       Dijkstra's K-state token ring
  set        maximal independent set
  tree       breadth-first spanning tree
  election   leader election
  exclusion  k-out-of-l exclusion on a tree
  network    the same on any network
  leased     the same with leases, as treesem runs it

`

var (
	schedulers = []sim.Scheduler{sim.Central, sim.Distributed, sim.Synchronous}
	faults     = []string{"scramble", "corrupt", "loss", "duplication", "restart"}
)

type settings struct {
	sim.Options
	sim.Load
	algorithm, fault string
	nodes            int
	worst            bool
	delay            time.Duration
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) (status int) {
	s := settings{Options: sim.Options{Scheduler: sim.Distributed, Garbage: 2}}
	flags := flag.NewFlagSet("stabilize", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	flags.IntVar(&s.nodes, "nodes", 5, "number of nodes")
	flags.Uint64Var(&s.Seed, "seed", 1, "seed of the network, the fault and the schedule")
	flags.IntVar(&s.Units, "units", 3, "units to share")
	flags.StringVar(&s.fault, "fault", faults[0], "scramble (every node), corrupt (one), loss, duplication or restart")
	flags.DurationVar(&s.delay, "delay", 0, "pause after each line")
	flags.BoolVar(&s.worst, "worst", false, "for ring: try every state and schedule, and print the most steps")
	flags.Func("scheduler", "central, distributed (the default) or synchronous", func(name string) error {
		i := slices.IndexFunc(schedulers, func(s sim.Scheduler) bool { return s.String() == name })
		if i < 0 {
			return fmt.Errorf("want one of %v", schedulers)
		}
		s.Scheduler = schedulers[i]
		return nil
	})
	err := flags.Parse(args)
	if s.algorithm = flags.Arg(0); err == nil && s.algorithm != "" {
		err = flags.Parse(flags.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case s.algorithm == "" || flags.NArg() > 0:
		flags.Usage()
		return 2
	}
	system, legend, err := s.build()
	if err != nil {
		fmt.Fprintln(stderr, "stabilize:", err)
		return 2
	}

	if s.worst {
		var steps int
		if steps, err = sim.WorstRing(s.nodes, s.nodes+1, s.Scheduler); err == nil {
			fmt.Fprintf(stdout, "most steps to stabilize %d nodes with K = %d, under the %v scheduler: %d\n", s.nodes, s.nodes+1, s.Scheduler, steps)
		}
	} else {
		fmt.Fprintf(stdout, "%s, %d nodes, %v scheduler, seed %d\n%s\n\n", s.algorithm, s.nodes, s.Scheduler, s.Seed, legend)
		err = (&show{out: stdout, system: system, delay: s.delay}).recovery(s.fault)
	}
	if err != nil {
		fmt.Fprintln(stderr, "stabilize:", err)
		return 1
	}
	return 0
}

// build returns the system to run, and how to read its states.
func (s settings) build() (system sim.System, legend string, err error) {
	switch {
	case s.nodes < 2 || s.nodes > 100:
		return nil, "", fmt.Errorf("--nodes is %d, and must be 2 to 100", s.nodes)
	case s.Units < 1 || s.Units > 100:
		return nil, "", fmt.Errorf("--units is %d, and must be 1 to 100", s.Units)
	case !slices.Contains(faults, s.fault):
		return nil, "", fmt.Errorf("--fault is %q, and must be one of %v", s.fault, faults)
	case s.worst && s.algorithm != "ring":
		return nil, "", errors.New("--worst is for ring only")
	}
	s.MaxRequest = (s.Units + 2) / 2
	tree, mesh := sim.RandomGraph(s.Seed, s.nodes, 0), sim.RandomGraph(s.Seed, s.nodes, s.nodes/2)
	const distances = "d^p: at distance d from node 0, with parent p\n"
	const tokens = "[n]: n units in use; a/b: has a of the b it needs; !: priority\nlast column: resource, pusher and priority tokens\n"
	neighbors := func(g sim.Graph) string { return fmt.Sprint("neighbours: ", g) }
	switch s.algorithm {
	case "ring":
		system, legend = sim.NewRing(s.nodes, s.nodes+1, s.Options), "each node's value; *: privileged"
	case "set":
		system, legend = sim.NewSet(mesh, s.Options), "in: in the set; >n: out, and reading node n\n"+neighbors(mesh)
	case "tree":
		system, legend = sim.NewTree(mesh, s.Options), distances+neighbors(mesh)
	case "election":
		system, legend = sim.NewElection(s.nodes, 2, s.Options), "the leader that each node names; *: itself"
	case "exclusion":
		system, legend = sim.NewExclusion(tree, s.Load, 0, s.Options), tokens+neighbors(tree)
	case "network":
		system, legend = sim.NewNetwork(mesh, s.Load, s.Options), distances+tokens+neighbors(mesh)
	case "leased":
		system, legend = sim.NewLeased(mesh, s.Load, s.Options), distances+tokens+neighbors(mesh)
	default:
		return nil, "", fmt.Errorf("no algorithm is called %q: see --help", s.algorithm)
	}
	if _, fallible := system.(sim.Fallible); !fallible && s.fault != "scramble" && s.fault != "corrupt" {
		return nil, "", fmt.Errorf("%s shares memory, so its only faults are scramble and corrupt", s.algorithm)
	}
	return system, legend, nil
}
