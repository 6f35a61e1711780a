package treesem

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var allFaults = flag.Bool("full", false, "put the five processes through every fault, each of which takes a quarantine")

// The test binary runs as one node when this variable holds a childConfig.
const childVariable = "TREESEM_TEST_NODE"

const (
	ringSize  = 5
	ringUnits = 3
	ringTTL   = 500 * time.Millisecond
)

type childConfig struct {
	Root      bool
	Neighbors []string
	Journal   string
}

// entry is a line of the journal, a file to which all the processes append.
// Its order is therefore the order in which things happened.
type entry struct {
	Event   string // "begin" after Acquire, "lost", "end" before Release, "killed" or "overdue"
	Process int
	Lease   int64
	Units   int64
	Hog     bool // the lease will be kept until it is lost, and for 0.8 TTL more
}

func record(journal string, e entry) {
	f, err := os.OpenFile(journal, os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		defer f.Close()
		err = json.NewEncoder(f).Encode(e)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// runChild prints its address, then keeps acquiring and releasing. Each line of
// input makes it hog a unit, and the end of input makes it exit.
func runChild(encoded string) {
	var cfg childConfig
	if err := json.Unmarshal([]byte(encoded), &cfg); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	node, err := Join(context.Background(), Config{
		Listener: listener, Neighbors: cfg.Neighbors, Root: cfg.Root,
		MaxNodes: ringSize, Units: ringUnits, TTL: ringTTL, Logger: silent,
	})
	if err != nil {
		log.Fatal(err)
	}
	use := func(units int64, hog bool) {
		// A request for more than a hog has left would hold up all the others.
		ctx, cancel := context.WithTimeout(context.Background(), ringTTL)
		if hog {
			ctx = context.Background()
		}
		defer cancel()
		live := time.Now() // the lease is known not to have ended before this
		lease, err := node.Acquire(ctx, units)
		if err != nil {
			return
		}
		e := entry{Event: "begin", Process: os.Getpid(), Lease: rand.Int64(), Units: units, Hog: hog}
		record(cfg.Journal, e)
		for more := true; more; more = hog {
			now := time.Now()
			if lease.Context().Err() != nil {
				break
			}
			live = now
			time.Sleep(10 * time.Millisecond)
		}
		if hog {
			e.Event = "lost"
			record(cfg.Journal, e)
			time.Sleep(ringTTL * 8 / 10)
		}
		e.Event = "end"
		record(cfg.Journal, e)
		if time.Since(live) > 2*ringTTL {
			e.Event = "overdue"
			record(cfg.Journal, e)
		}
		_ = lease.Release()
	}
	go func() {
		for {
			use(1+rand.Int64N(ringUnits), false)
		}
	}()
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		go use(1, true)
	}
	os.Exit(0)
}

// ring is five processes. Node i dials node i+1 through wires[i+1]. Idle
// clients keep joining it, and closing.
type ring struct {
	t       *testing.T
	journal string
	wires   [ringSize]*wire
	nodes   [ringSize]struct {
		process *exec.Cmd
		input   io.Writer
		address string
	}
}

func newRing(t *testing.T) *ring {
	r := &ring{t: t, journal: filepath.Join(t.TempDir(), "journal")}
	record(r.journal, entry{})
	for i := range r.wires {
		r.wires[i] = newWire(t)
	}
	for _, w := range r.wires[:2] {
		churn(t, Config{Neighbors: w.address, MaxNodes: ringSize, Units: ringUnits, TTL: ringTTL})
	}
	r.recovers(func() {
		for i := range ringSize {
			r.start(i)
		}
	}, 0, 1, 2, 3, 4)
	return r
}

func (r *ring) start(i int) {
	config, err := json.Marshal(childConfig{Root: i == 0, Neighbors: r.wires[(i+1)%ringSize].address, Journal: r.journal})
	require.NoError(r.t, err)
	process := exec.Command(os.Args[0])
	process.Env, process.Stderr = append(os.Environ(), childVariable+"="+string(config)), os.Stderr
	input, err := process.StdinPipe()
	require.NoError(r.t, err)
	output, err := process.StdoutPipe()
	require.NoError(r.t, err)
	require.NoError(r.t, process.Start())
	r.t.Cleanup(func() {
		r.wires[i].cut()
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	address, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(r.t, err)
	n := &r.nodes[i]
	n.process, n.input, n.address = process, input, strings.TrimSpace(address)
	r.mend(i)
}

func (r *ring) mend(i int) { r.wires[i].target.Store(new(r.nodes[i].address)) }

func (r *ring) kill(i int) {
	process := r.nodes[i].process
	r.wires[i].target.Store(nil)
	record(r.journal, entry{Event: "killed", Process: process.Process.Pid})
	require.NoError(r.t, process.Process.Kill())
	require.Error(r.t, process.Wait())
}

func (r *ring) read() (entries []entry) {
	f, err := os.Open(r.journal)
	require.NoError(r.t, err)
	defer f.Close()
	for lines, e := json.NewDecoder(f), (entry{}); lines.Decode(&e) == nil; {
		entries = append(entries, e)
	}
	return entries
}

// await waits until each of the nodes has begun a lease like want, after act.
func (r *ring) await(want entry, act func(), nodes ...int) {
	r.t.Helper()
	seen := len(r.read())
	act()
	for deadline := time.Now().Add(time.Minute); len(nodes) > 0; time.Sleep(100 * time.Millisecond) {
		require.True(r.t, time.Now().Before(deadline), "nodes %v got no lease like %+v", nodes, want)
		fresh := r.read()[seen:]
		nodes = slices.DeleteFunc(nodes, func(i int) bool {
			return slices.ContainsFunc(fresh, func(e entry) bool {
				return e.Event == "begin" && e.Process == r.nodes[i].process.Process.Pid && e.Units == want.Units && e.Hog == want.Hog
			})
		})
	}
}

// recovers waits until each of the nodes has had all the units, after a fault.
func (r *ring) recovers(fault func(), nodes ...int) {
	r.t.Helper()
	r.await(entry{Units: ringUnits}, fault, nodes...)
}

func (r *ring) hog(i int) {
	r.t.Helper()
	r.await(entry{Units: 1, Hog: true}, func() { fmt.Fprintln(r.nodes[i].input) }, i)
}

// peak returns the most units that were in use at once. It leaves out any lease
// that a busy machine kept in use for longer than a pause and a stop may take.
func peak(entries []entry) (most int64, leases, overdue int) {
	excused, dead, inUse := map[int64]bool{}, map[int]bool{}, map[int64]entry{}
	for _, e := range entries {
		if e.Event == "overdue" {
			excused[e.Lease] = true
		}
	}
	for _, e := range entries {
		switch {
		case e.Event == "killed":
			dead[e.Process] = true
		case e.Event == "end":
			delete(inUse, e.Lease)
		case e.Event == "begin" && !excused[e.Lease]:
			inUse[e.Lease] = e
			leases++
		}
		var total int64
		for _, use := range inUse {
			if !dead[use.Process] {
				total += use.Units
			}
		}
		most = max(most, total)
	}
	return most, leases, len(excused)
}

func (r *ring) requireWithinUnits() {
	most, leases, overdue := peak(r.read())
	r.t.Logf("%d leases, and %d more that were overdue", leases, overdue)
	require.EqualValues(r.t, ringUnits, most)
}

func TestFiveProcessesStayWithinTheUnitsThroughKillsRestartsAndCuts(t *testing.T) {
	t.Parallel()
	r := newRing(t)
	defer r.requireWithinUnits()

	t.Log("kill a holder that is another node's parent, then restart it")
	r.hog(1)
	r.recovers(func() { r.kill(1) }, 0, 2, 3, 4)
	r.recovers(func() { r.start(1) }, 1)

	t.Log("restart the root under a holder")
	r.hog(4)
	r.recovers(func() { r.kill(0); r.start(0) }, 0, 1, 2, 3, 4)
	if !*allFaults {
		return
	}

	t.Log("cut a holder off silently, then deliver what was held up")
	r.hog(3)
	func() {
		r.wires[3].frozen.Lock()
		defer r.wires[3].frozen.Unlock()
		r.wires[4].frozen.Lock()
		defer r.wires[4].frozen.Unlock()
		r.recovers(func() {}, 0, 1, 2, 4)
	}()
	r.recovers(func() {}, 3)

	t.Log("cut two nodes off, one of them a holder, then mend one link")
	r.hog(2)
	r.recovers(func() { r.wires[1].cut(); r.wires[3].cut() }, 0, 3, 4)
	r.recovers(func() { r.mend(3) }, 1, 2)
}
