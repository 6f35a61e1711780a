package trap

import (
	"slices"
	"strings"

	"github.com/braid/braid/crawler/store"
)

// maxExemptions ends a trap that has listings of its own, as where a calendar's
// days link to the next month.
const maxExemptions = 4

// maxSurveyHops is how many redirects may lie between a listing and its item.
const maxSurveyHops = 3

// A Survey reads all of a crawl's records to find the skipped URLs that are no trap
// after all. A budget is charged by the first link to a URL, and cannot know the rest.
//
// A listing is any page of another pattern. A URL is exempt if a listing links to
// it, or to any page of the short series that it belongs to, be that through redirects.
type Survey struct {
	listed    map[string]bool    // by suspect
	series    map[string]*series // of the suspects
	redirects map[string]string  // their targets, by URL
}

// A series is the URLs that differ only in their page number.
type series struct {
	pages  int
	listed bool
}

// NewSurvey returns a Survey that has no suspects yet.
func NewSurvey() *Survey {
	return &Survey{listed: map[string]bool{}, series: map[string]*series{}, redirects: map[string]string{}}
}

// Suspect adds a skipped URL, and reports whether any records could exempt it.
func (s *Survey) Suspect(url string, t Trail) bool {
	if budget, _ := BudgetFor(url, t).pattern(); t.exemptions >= maxExemptions || budget != patternBudget(url) {
		return false
	}
	s.listed[url], s.series[seriesOf(url)] = false, new(series)
	return true
}

// Redirect takes note that url redirects to target.
func (s *Survey) Redirect(url, target string) { s.redirects[url] = target }

// Read takes in a record with its links. All suspects and redirects must have been added.
func (s *Survey) Read(page store.Page) {
	if own := s.series[seriesOf(page.URL)]; own != nil {
		own.pages++
	}
	if page.Outcome == store.Redirect {
		return
	}
	pattern := Pattern(page.URL)
	for _, link := range page.Links {
		for hops := 0; hops < maxSurveyHops && s.redirects[link] != ""; hops++ {
			link = s.redirects[link]
		}
		_, isSuspect := s.listed[link]
		numbered, first := s.series[seriesOf(link)], s.series[link] // a first page often has no number
		if !isSuspect && numbered == nil && first == nil || Pattern(link) == pattern {
			continue
		}
		if isSuspect {
			s.listed[link] = true
		}
		if numbered != nil {
			numbered.listed = true
		}
		if first != nil {
			first.listed = true
		}
	}
}

// Exempt reports whether url is no trap, and returns the trail with which it is to
// be tried again. That of an exempt URL is charged to no budget.
func (s *Survey) Exempt(url string, t Trail) (Trail, bool) {
	listed, isSuspect := s.listed[url]
	if own := s.series[seriesOf(url)]; isSuspect && (listed || own.listed && own.pages <= shortChain) {
		return Trail{exemptions: t.exemptions + 1, calendar: t.calendar}, true
	}
	return t, false
}

// seriesOf returns url without its paging parameter or, if it has none, without its last number.
func seriesOf(url string) string {
	if path, query, ok := strings.Cut(url, "?"); ok {
		pairs := strings.Split(query, "&")
		for i, pair := range slices.Backward(pairs) {
			if name, _, _ := strings.Cut(pair, "="); slices.Contains(pagingParameters, name) {
				return strings.TrimSuffix(path+"?"+strings.Join(slices.Delete(pairs, i, i+1), "&"), "?")
			}
		}
	}
	end := strings.LastIndexAny(url, digits) + 1
	return strings.TrimSuffix(strings.TrimRight(url[:end], digits), "-") + url[end:]
}
