package account

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// verdict returns the Outcome and the Reason of an [Explanation].
func (f facts) verdict() (Group, string) {
	outcome := Group(f.Outcome)
	switch {
	case f.Excluded:
		return Excluded, "It was crawled once, but is now left out, because " + cmp.Or(f.rule, "a rule excludes it") + "."
	case f.Outcome == store.Redirect:
		return outcome, f.redirectReason()
	case f.Outcome == store.OK && f.Error != "": // a directory, which is still read for its files
		return Group(store.Broken), "It is broken: " + f.Error + "."
	case f.Outcome == store.OK, f.Outcome == store.Truncated:
		return outcome, f.retrievedReason()
	case f.Outcome != "":
		return outcome, f.failureReason()
	case f.Queued && f.state == Running:
		return Queued, "It is waiting for its turn."
	case f.Queued:
		return Queued, "The crawl ended before its turn came. " + resumeRemedy
	case f.rule != "":
		return Excluded, "The crawl leaves it out, because " + f.rule + "."
	case f.Known:
		return Unvisited, "No link to it was followed: it is linked only by pages that are marked nofollow or left out, or as a resource."
	}
	return Unknown, f.unknownReason()
}

func (f facts) redirectReason() string {
	redirects := "It redirects to " + f.end.URL
	if f.end.URL != f.redirect {
		redirects = "Its redirects end at " + f.end.URL
	}
	switch {
	case f.end.IndexedAs == f.end.URL:
		return redirects + ", which is in the search."
	case f.end.IndexedAs != "":
		return redirects + ", which is in the search as " + f.end.IndexedAs + "."
	case f.end.Excluded, f.end.Outcome == "" && !f.end.Queued:
		return redirects + ", which the crawl leaves out."
	case f.end.Error != "" && f.end.Outcome != store.OK:
		return redirects + ", which " + fate(f.end.Page) + "."
	}
	return "It redirects, so it has no page of its own."
}

// retrievedReason says whether a search finds a page that was retrieved, or why not.
func (f facts) retrievedReason() string {
	switch {
	case f.IndexedAs == f.URL && f.Outcome == store.Truncated:
		return "Its start is in the search, and the rest was cut off: " + f.Error + "."
	case f.IndexedAs == f.URL:
		return "It is in the search."
	case f.IndexedAs != "":
		return "It has the same title and text as another page, which the search shows instead."
	case f.Sitemap:
		return "It is a sitemap, which is read for its links alone."
	case f.Status >= http.StatusBadRequest:
		return "It answered with status " + strconv.Itoa(f.Status) + ", which --accept lets pass."
	case f.isOtherName():
		return "It is another name for " + f.Canonical + "."
	case f.Unlisted:
		return "It is a folder, whose files are crawled one by one."
	case f.rule != "":
		return "Only its status was checked, because " + f.rule + "."
	case f.Title == "" && !strings.Contains(f.ContentType, "html"):
		return "Only HTML is indexed, and its type is " + cmp.Or(f.ContentType, "unknown") + "."
	case f.Detail == store.Checked:
		return "Only its status was checked."
	case f.CheckOnly:
		return "It was read only to check its links, because every path to it leads through a page marked nofollow, " +
			"a resource or a <link> element. Link to it from an ordinary page, list it in a sitemap or give it as a seed."
	case f.Detail == store.Linked && f.maxDepth != nil && f.Depth > *f.maxDepth:
		return "It was read only for its links, because it lies deeper than --max-depth."
	case f.Detail == store.Linked:
		return "It was crawled without an index, by check or with --no-index."
	case f.redirect != "":
		return "It only refreshes to another page, so it is not indexed itself."
	}
	return "It is marked noindex, by a robots meta tag or an X-Robots-Tag header."
}

// fate completes "It", for a record that has an Error.
func fate(page store.Page) string {
	if page.Outcome == store.Broken {
		return "is broken: " + page.Error
	}
	return "was " + reason.Predicate(page.Outcome, page.Error)
}

func (f facts) failureReason() string {
	sentence := "It " + fate(f.Page) + "."
	switch {
	case f.unlinked:
		return sentence + " Nothing links to it now, so it does not count as a broken link."
	case f.Detail == store.Unsettled:
		return strings.TrimSpace(sentence + " " + remedy(f.Outcome, f.Error))
	}
	return sentence
}

func (f facts) unknownReason() string {
	const unlinked = "No page or sitemap that was crawled links to it"
	path, _, _ := strings.Cut(weburl.Target(f.URL), "?")
	switch {
	case weburl.IsResource(f.URL) && !f.checking:
		return unlinked + ". Images, scripts, style sheets and media are looked for only with --check."
	case f.state != Finished:
		return unlinked + ", but the crawl is not complete."
	case !f.inFolder:
		return unlinked + ". Link to it, or give it as a seed."
	case weburl.PageType(path) == "":
		return unlinked + ", and of a folder's other files only the HTML ones are read."
	}
	return unlinked + ", and the folder had no such file, or only a hidden one. If it is new, run again with --refresh."
}
