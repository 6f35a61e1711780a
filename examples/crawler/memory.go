package main

import (
	"os"
	"runtime/debug"

	"github.com/braid/braid/crawler"
)

// tuneCollector is a setting for the whole process, and so not the library's to
// make. A crawl bounds what it holds, but not its garbage: ordinary pages are
// collected more often than they need, and huge ones too late. The limit is a
// soft one, well above what the crawl holds. The environment has the last word.
func tuneCollector(config crawler.Config) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		const base, perWorker, perSeed = 128 << 20, 256 << 10, 4 << 10
		debug.SetGCPercent(200)
		debug.SetMemoryLimit(base + perWorker*int64(config.Workers) + perSeed*int64(len(config.Seeds)))
	}
}
