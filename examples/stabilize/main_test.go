package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func command(line string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(strings.Fields(line), &out, &errs)
	return status, out.String(), errs.String()
}

func TestEveryAlgorithmRecoversFromEachOfItsFaults(t *testing.T) {
	for i, algorithm := range []string{"ring", "set", "tree", "election", "exclusion", "network", "leased"} {
		for j, fault := range faults {
			status, stdout, stderr := command(algorithm + " --fault " + fault)
			if i < 2 && j >= 2 {
				assert.Contains(t, stderr, "shares memory")
				continue
			}
			assert.Zero(t, status, stderr)
			assert.Contains(t, stdout, "legitimate again")
		}
	}
}

func TestWorstEndsWithTheNumberOfSteps(t *testing.T) {
	for line, steps := range map[string]string{
		"ring --nodes 3 --worst": "3", "ring --nodes 5 --worst": "24", "--worst --scheduler central ring --nodes 3": "2",
	} {
		_, stdout, _ := command(line)
		assert.True(t, strings.HasSuffix(stdout, " "+steps+"\n"), stdout)
	}
}

func TestBadUsageIsExplained(t *testing.T) {
	for line, why := range map[string]string{
		"": "usage:", "ring tree": "usage:", "star": "no algorithm", "ring --nodes 1": "2 to 100",
		"tree --worst": "ring only", "ring --scheduler fair": "want one of", "ring --fault fire": "one of",
		"ring --worst --nodes 20": "too many states",
	} {
		status, _, stderr := command(line)
		assert.NotZero(t, status, line)
		assert.Contains(t, stderr, why)
	}
}
