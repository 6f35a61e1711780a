package main

import (
	"bufio"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func correlateText(input string, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = run(nil, args, strings.NewReader(input), &out, &errs)
	return out.String(), errs.String(), status
}

func TestTheSampleGivesOneResultHoweverItIsSaved(t *testing.T) {
	data, err := os.ReadFile("testdata/shop.jsonl")
	require.NoError(t, err)
	clean := string(data)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, input := range []string{clean, wide, "\ufeff" + strings.TrimSpace(clean), strings.ReplaceAll(clean, "\n", " \r\n\r\n")} {
		stdout, stderr, status := correlateText(input, "order + payment")
		assert.Equal(t, `{"key":"18","outcome":"matched","events":{"order":[{"type":"order","id":18,"item":"crème brûlée torch"}],"payment":[{"type":"payment","id":18,"cents":2999}]}}
{"key":"17","outcome":"ended","events":{"order":[{"type":"order","id":17,"item":"kettle"}]}}
{"key":"19","outcome":"ended","events":{"payment":[{"type":"payment","id":19,"cents":450}]}}
`, stdout)
		assert.Empty(t, stderr)
		assert.Zero(t, status)
	}
}

func TestBadLinesAreNamedAndLoseNothing(t *testing.T) {
	stdout, stderr, status := correlateText(strings.Join([]string{
		`{"t":"a","k":9007199254740993.0}`, ``, `{"t":"a",`, `[1]`, `{"t":"a"}`, `{"t":"a","k":null}`, "{\"t\":\"\xe9\"}",
		`{"t":"c"}`, `{"t":"d"}`, `{"t":"b","k":"9007199254740993"}`, strings.Repeat("x", maxLine),
	}, "\n"), "-key", "k", "-input", "t", "l:a ; b")
	assert.Contains(t, stdout, `{"key":"9007199254740993","outcome":"matched","labels":["l"],`)
	assert.Equal(t, `correlate: line 3: not one valid JSON object: unexpected end of JSON input
correlate: line 4: not a JSON object
correlate: line 5: no field "k"
correlate: line 6: field "k" is null; want a number or a string that is not empty
correlate: line 7: not UTF-8
correlate: line 8: the filter has no input "c"; ignoring its lines
correlate: line 9: the filter has no input "d"; ignoring its lines
correlate: line 11: longer than 16 MiB; reading no further
`, stderr)
	assert.Equal(t, 1, status)
}

func TestTrailingZerosMatterOnlyOutsideAFraction(t *testing.T) {
	for keys, want := range map[[2]string]bool{{"1.50", "1.5"}: true, {"10.0", "10"}: true, {"10", "1"}: false, {"1.5e10", "1.5e1"}: false} {
		stdout, _, _ := correlateText(`{"type":"a","id":`+keys[0]+"}\n"+`{"type":"b","id":`+keys[1]+"}", "a + b")
		assert.Equal(t, want, strings.Contains(stdout, "matched"), keys)
	}
}

func TestALogIsReplayedByItsStamps(t *testing.T) {
	data, err := os.ReadFile("testdata/replay.jsonl")
	require.NoError(t, err)
	outcome := regexp.MustCompile(`{"key":"(\d+)","outcome":"(\w+)".*\n`)
	for args, want := range map[string]string{
		"":                       "18 matched, 17 matched, 19 ended, ",
		"-time at":               "18 late, 17 expired, 18 expired, 19 late, 17 ended, ",
		"-time at -lateness 10s": "18 matched, 17 expired, 19 late, 17 ended, ",
	} {
		stdout, stderr, status := correlateText(string(data), append(strings.Fields(args), "-within", "5m", "order + payment")...)
		assert.Equal(t, want, outcome.ReplaceAllString(stdout, "$1 $2, "), args)
		assert.Empty(t, stderr)
		assert.Zero(t, status)
	}
}

func TestAStampMustBeRFC3339(t *testing.T) {
	for stamp, valid := range map[string]bool{
		`"2026-03-01T09:30:00.25Z"`: true, `"2026-03-01 10:30:00+01:00"`: true, `"2026-03-01t09:30:00z"`: true, `"2026-03-01T10:30:00+0100"`: true,
		`"2026-03-01T09:30:00"`: false, `"01/03/2026"`: false, `1772357400`: false, `null`: false, `""`: false,
	} {
		stdout, stderr, status := correlateText(`{"type":"a","id":1,"at":"2026-03-01T09:30:00Z"}`+"\n"+`{"type":"b","id":1,"at":`+stamp+"}", "-time", "at", "-within", "1s", "a + b")
		assert.Equal(t, valid, strings.Contains(stdout, "matched"), stamp)
		assert.Equal(t, valid, status == 0, stamp)
		assert.Equal(t, !valid, strings.Contains(stderr, `line 2: field "at" is `+stamp+"; want an RFC 3339 time"), stderr)
	}
}

func TestLinesOfOtherInputsMoveTheClockAndNeedNoStamp(t *testing.T) {
	stdout, _, status := correlateText(`{"type":"a","id":"<\"é\n>","at":"2026-03-01T09:30:00Z"}
{"type":"note"}
{"type":"tick","at":"2026-03-01T09:31:00Z"}`, "-time", "at", "-within", "1m", "a + b")
	assert.Contains(t, stdout, `{"key":"<\"é\n>","outcome":"expired",`)
	assert.Zero(t, status)
}

func TestALoneLineComesOutAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, typed := io.Pipe()
		shown, stdout := io.Pipe()
		defer typed.Close()
		go run(nil, []string{"a"}, stdin, stdout, io.Discard)
		start := time.Now()
		_, _ = io.WriteString(typed, `{"type":"a","id":1}`+"\n"+`{"type":`)
		line, err := bufio.NewReader(shown).ReadString('\n')
		require.NoError(t, err)
		assert.Contains(t, line, "matched")
		assert.LessOrEqual(t, time.Since(start), time.Millisecond)
	})
}

func TestWrongUsageExitsWith2(t *testing.T) {
	for want, args := range map[string][]string{"usage": nil, "column 4": {"a +"}, "negative": {"-gap", "-1s", "a"}, "not defined": {"-x"}, "needs -time": {"-lateness", "1s", "a"}} {
		_, stderr, status := correlateText("", args...)
		assert.Contains(t, stderr, want)
		assert.Equal(t, 2, status)
	}
}

func TestDeadlinesAndInterruptsReportWhileTheInputIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, typed := io.Pipe()
		defer typed.Close()
		stop := make(chan struct{})
		go func() {
			defer close(stop)
			for _, id := range []string{"1", "2"} {
				_, _ = io.WriteString(typed, `{"type":"a","id":`+id+"}\n")
				time.Sleep(4 * time.Minute)
			}
		}()
		var stdout strings.Builder
		assert.Zero(t, run(stop, []string{"-within", "5m", "a + b"}, stdin, &stdout, io.Discard))
		assert.Regexp(t, `^{"key":"1","outcome":"expired".*\n{"key":"2","outcome":"ended".*\n$`, stdout.String())
	})
}
