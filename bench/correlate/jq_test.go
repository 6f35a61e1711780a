// Package correlate compares examples/correlate with jq.
package correlate

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/programs"
)

// writeLog writes pairs of an order and its payment, which trails it by a thousand orders.
func writeLog(b *testing.B, pairs, items int) string {
	const lag = 1000
	var log bytes.Buffer
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range pairs + lag {
		at := time.Unix(1_770_000_000, int64(i)*1e7).UTC().Format(time.RFC3339Nano)
		if i < pairs {
			var basket []string
			for range items {
				basket = append(basket, fmt.Sprintf(`{"sku": "K-%d", "name": "crème brûlée torch", "count": %d}`, rng.IntN(1e6), 1+rng.IntN(5)))
			}
			fmt.Fprintf(&log, `{"type": "order", "id": %d, "at": %q, "items": [%s]}`+"\n", i, at, strings.Join(basket, ", "))
		}
		if i >= lag {
			fmt.Fprintf(&log, `{"type": "payment", "id": %d, "at": %q, "cents": %d}`+"\n", i-lag, at, rng.IntN(1e5))
		}
	}
	name := filepath.Join(b.TempDir(), "log.jsonl")
	require.NoError(b, os.WriteFile(name, log.Bytes(), 0o600))
	return name
}

// One op is a whole process that reads a file of JSON lines and writes to a pipe.
// short has 100,000 lines of about 100 bytes, and long 10,000 in which each order
// has 2 KB of nested objects. braid is examples/correlate with -within 5m 'order +
// payment', and in stamped also -time at -lateness 1s; it must match every pair. The
// peer is jq -c ., which parses and prints the same lines, and correlates nothing.
func BenchmarkCorrelateJSONLines(b *testing.B) {
	if _, err := exec.LookPath("jq"); err != nil {
		b.Skip("needs jq")
	}
	command := programs.Build(b, "examples/correlate")

	for _, c := range []struct {
		name         string
		pairs, items int
		flags        string
	}{{"short", 50_000, 1, ""}, {"stamped", 50_000, 1, "-time at -lateness 1s"}, {"long", 5000, 30, ""}} {
		log := writeLog(b, c.pairs, c.items)
		contend := func(name, perPair, program string, args ...string) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				var out bytes.Buffer
				for b.Loop() {
					in, err := os.Open(log)
					require.NoError(b, err)
					out.Reset()
					process := exec.Command(program, args...)
					process.Stdin, process.Stdout = in, &out
					require.NoError(b, process.Run())
					require.NoError(b, in.Close())
				}
				require.Equal(b, c.pairs, bytes.Count(out.Bytes(), []byte(perPair)))
			})
		}
		contend("braid", `"outcome":"matched"`, command, append(strings.Fields(c.flags), "-within", "5m", "order + payment")...)
		contend("jq", `"type":"order"`, "jq", "-c", ".")
	}
}
