// Package upgradetest has only tests. They open stores that the first release
// wrote, in both databases.
//
// Each store in testdata is a crawl of the site in site_test.go, killed while it
// waited for its last page, and its .jsonl file is what that release exported of it.
// To make them again, build the command at commit 0150a98 and, with pg_dump
// installed, run:
//
//	go test ./crawler/internal/upgradetest -run MakeFixtures -released /path/to/crawler
package upgradetest
