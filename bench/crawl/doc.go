// Package crawl benchmarks the crawler command against colly, bleve and wget2.
// Every crawler runs as a process of its own, on Linux, against servers on
// loopback.
package crawl
