package search_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/sites"
)

// A question is a line of testdata/queries.tsv.
type question struct {
	site, kind, query string
	acceptable        []string            // paths
	answers           map[string][]string // the paths of the first hits, by engine
}

func readQuestions(b *testing.B) (questions []*question) {
	table, err := os.ReadFile("testdata/queries.tsv")
	require.NoError(b, err)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, "\t"); !strings.HasPrefix(line, "#") {
			require.Len(b, fields, 4, line)
			questions = append(questions, &question{fields[0], fields[1], fields[2], strings.Fields(fields[3]), map[string][]string{}})
		}
	}
	return questions
}

// A pagefindJob is the input of pagefind/answer.js.
type pagefindJob struct {
	Root    string   `json:"root"`    // the selector of a page's content
	Exclude []string `json:"exclude"` // selectors within it
	Dir     string   `json:"dir"`
	Pages   []string `json:"pages"`
	Output  string   `json:"output"`
	Queries []string `json:"queries"`
}

// questionSites has Pagefind's settings for each site, as its owner would choose them.
var questionSites = []struct {
	*sites.Site
	job pagefindJob
}{
	{sites.Apache, pagefindJob{Root: "body", Exclude: []string{"#page-header", "#path", ".up", ".top", "#quickview", ".toplang", ".bottomlang", "#footer"}}},
	{sites.Django, pagefindJob{Root: "#yui-main", Exclude: []string{".headerlink"}}},
	{sites.Git, pagefindJob{Root: "body", Exclude: []string{"#footer"}}},
	{sites.SQLite, pagefindJob{Root: "body", Exclude: []string{".tagline", ".menu", ".searchmenu", ".fancy_toc"}}},
}

// listsOfPages matches the generated indexes and listings that an owner would keep
// out of Pagefind.
var listsOfPages = regexp.MustCompile(`^(_modules/|(genindex|py-modindex|contents|sitemap|doclist|keyword_index|doc_\w+_crossref|requirements|mod/directives|mod/quickreference)\.html)`)

// BenchmarkAnswers measures no time. It asks 120 queries as readers type them, on
// four sites on which ranking was not tuned, and reports for how many an acceptable
// page comes first, and among the first five. The queries and pages, in
// bench/search/testdata, are model-labelled, and were written before any engine was
// run. Braid crawls each site with default settings. Pagefind 1.6, from npm, gets
// the same pages without their generated indexes and source listings, and for each
// site the selectors of its content and menus.
func BenchmarkAnswers(b *testing.B) {
	if _, err := exec.LookPath("npm"); err != nil {
		b.Skip("install Node.js and npm to run this")
	}
	out, err := exec.CommandContext(b.Context(), "npm", "install", "--prefix", "pagefind", "--no-package-lock", "--no-audit").CombinedOutput()
	require.NoError(b, err, "%s", out)

	questions := readQuestions(b)
	groups, names := map[string][]*question{"all": questions}, []string{"all"}
	for _, key := range []func(*question) string{func(q *question) string { return q.kind }, func(q *question) string { return q.site }} {
		for _, q := range questions {
			if groups[key(q)] = append(groups[key(q)], q); !slices.Contains(names, key(q)) {
				names = append(names, key(q))
			}
		}
	}
	for _, site := range questionSites {
		answer(b, site.Site, site.job, groups[site.Name])
	}
	for _, name := range names {
		for _, engine := range []string{"braid", "pagefind"} {
			b.Run(name+"/"+engine, func(b *testing.B) { score(b, groups[name], engine, name == "all") })
		}
	}
}

// answer has both engines answer the questions about a site.
func answer(b *testing.B, site *sites.Site, job pagefindJob, questions []*question) {
	pathOf := func(page string) string {
		u, err := url.Parse(page)
		require.NoError(b, err)
		if strings.HasSuffix(u.Path, "/") {
			u.Path += "index.html"
		}
		return u.Path[len("/"):]
	}
	c := corpus{site.Name, []*sites.Site{site}}
	braid := engine{"braid", c.openStore(b).Search}
	for _, q := range questions {
		for _, hit := range ask(b, braid, q.query).Hits {
			q.answers["braid"] = append(q.answers["braid"], pathOf(hit.URL))
		}
		job.Queries = append(job.Queries, q.query)
	}

	for _, page := range c.pages(b) {
		if path := pathOf(page.URL); !listsOfPages.MatchString(path) {
			job.Pages = append(job.Pages, path)
		}
	}
	job.Dir, job.Output = site.Dir, b.TempDir()
	input, err := json.Marshal(job)
	require.NoError(b, err)
	node := exec.CommandContext(b.Context(), "node", "pagefind/answer.js")
	node.Stdin, node.Stderr = bytes.NewReader(input), os.Stderr
	out, err := node.Output()
	require.NoError(b, err)
	var answers [][]string
	require.NoError(b, json.Unmarshal(out, &answers))
	for i, q := range questions {
		q.answers["pagefind"] = answers[i]
	}
}

func score(b *testing.B, questions []*question, engine string, logMisses bool) {
	var first, five float64
	for b.Loop() {
		first, five = 0, 0
		for _, q := range questions {
			hits := q.answers[engine][:min(len(q.answers[engine]), 5)]
			rank := slices.IndexFunc(hits, func(path string) bool { return slices.Contains(q.acceptable, path) })
			if rank == 0 {
				first++
			}
			if rank >= 0 {
				five++
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*first/float64(len(questions)), "first-%")
	b.ReportMetric(100*five/float64(len(questions)), "top5-%")
	if logMisses && testing.Verbose() {
		for _, q := range questions {
			if hits := q.answers[engine]; len(hits) == 0 || !slices.Contains(q.acceptable, hits[0]) {
				b.Logf("%s: %q wants %s, and gets %s", q.site, q.query, q.acceptable, hits[:min(len(hits), 5)])
			}
		}
	}
}
