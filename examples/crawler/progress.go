package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/internal/printable"
)

const (
	redrawEvery = 100 * time.Millisecond
	lineEvery   = 2 * time.Second
	rateWindow  = 5 * time.Second
	waitsShown  = 3

	noticeableWait = time.Second
)

// A progress shows a running crawl: on a terminal as a panel that is redrawn in
// place, and elsewhere as a plain line now and then.
type progress struct {
	out  *os.File
	live bool

	mu    sync.Mutex
	panel []string // now on the screen, above the cursor
}

func newProgress(out *os.File) *progress { return &progress{out: out, live: isTerminal(out)} }

// show reports on the crawl until hide is called.
func (p *progress) show(status func() crawler.Status) (hide func()) {
	interval := lineEvery
	if p.live {
		interval = redrawEvery
	}
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		var meter rateMeter
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				// A crawl that never gets going leaves only its error in a log.
				if s := status(); p.live || len(s.Outcomes) > 0 {
					p.update(describeProgress(s, meter.add(s)))
				}
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
		if p.live {
			p.update(nil)
		}
	}
}

func (p *progress) update(lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live {
		p.redraw("", lines)
	} else {
		fmt.Fprintln(p.out, strings.Join(lines, "; "))
	}
}

// log prints a line that stays.
func (p *progress) log(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live {
		p.redraw(line+"\n", p.panel)
	} else {
		fmt.Fprintln(p.out, line)
	}
}

// redraw replaces the panel, in one write so that it does not flicker.
func (p *progress) redraw(above string, panel []string) {
	frame := "\r" + strings.Repeat("\x1b[A", len(p.panel)) + "\x1b[J" + above
	width, _, _ := term.GetSize(int(p.out.Fd()))
	for _, line := range panel {
		if width > 1 { // a line that wrapped would spoil the count of lines to go up
			line = fmt.Sprintf("%.*s", width-1, line)
		}
		frame += line + "\n"
	}
	fmt.Fprint(p.out, frame)
	p.panel = panel
}

// A rateMeter measures pages a second over the last rateWindow.
type rateMeter []rateSample

type rateSample struct {
	at    time.Duration
	pages int
}

func (m *rateMeter) add(s crawler.Status) float64 {
	if len(*m) == 0 {
		*m = append(*m, rateSample{})
	}
	for len(*m) > 1 && s.Elapsed-(*m)[0].at > rateWindow {
		*m = (*m)[1:]
	}
	first, last := (*m)[0], rateSample{s.Elapsed, account.Visited(s)}
	*m = append(*m, last)
	return perSecond(last.pages-first.pages, last.at-first.at)
}

func describeProgress(s crawler.Status, rate float64) []string {
	lines := []string{fmt.Sprintf("%v  %s, %s queued, %d in flight, %s/s, %s",
		s.Elapsed.Truncate(time.Second), human.Count(account.Visited(s), "page"), human.Number(s.Queued), s.InFlight, human.Rate(rate), formatBytes(s.Bytes))}
	if len(s.Outcomes) > 0 {
		lines = append(lines, describeOutcomes(s.Counts, nil))
	}
	if limit := account.Limit(s); limit != "" {
		lines = append(lines, printable.Line("held back by "+limit))
	}
	waits := slices.DeleteFunc(account.Waits(s), func(wait account.Wait) bool { return wait.Length < noticeableWait })
	for i, wait := range waits {
		if i == waitsShown {
			return append(lines, "waiting for "+human.Count(len(waits)-i, "more host"))
		}
		lines = append(lines, printable.Line("waiting for "+wait.Host+": "+wait.For))
	}
	return lines
}
