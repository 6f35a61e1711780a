package store

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/internal/weburl"
)

// A site that is checked under the wrong base URL has links to its own files that
// seem to lead elsewhere. So has a right one, to a sibling project, a translation or
// an older version with the same names. But in that, the files are also linked
// where they are. The evidence of a wrong base URL is therefore files that would be
// in use under another, and are not under this one.

// A use is what a link does with a file. Images are no evidence: many lie unused, and
// icons are often taken from the top of a domain.
type use int

const (
	asPage use = iota
	asCode     // a script or a style sheet
	asOther
)

// byUse holds a T for each use that is evidence.
type byUse[T any] [asCode + 1]T

type fileSet map[*target]bool

// minEvidence files must speak for another base URL to fail a check. One may share
// its name by chance, as style.css or about.html do with those of many a domain.
const minEvidence = 2

// A rival is a URL for which a folder's site may have been built.
type rival struct {
	urls     []string       // the links under it
	misses   int            // those that name a page or code which the folder lacks
	hits     byUse[int]     // and those that name one which it has
	stranded byUse[fileSet] // the files to which only those lead
}

// misfit returns the links that went unchecked because a folder's base URL is
// evidently not the one for which its site was built. To have given none is
// no failure, and neither is too little evidence.
func misfit(ts *targets, seeds []Seed) (_ Unchecked, found bool) {
	if !ts.checking {
		return Unchecked{}, false
	}
	ts.markListedCode()
	for _, f := range folders(ts, seeds) {
		site := newFolderSite(ts, f.top)
		rivals := site.rivals()
		maps.DeleteFunc(rivals, func(base string, r *rival) bool { return !site.losesTo(base, r) })
		if len(rivals) == 0 {
			continue
		}
		evidence := func(base string) int {
			pages, code := site.evidenceFor(rivals[base])
			return pages + code
		}
		base := slices.MinFunc(slices.Collect(maps.Keys(rivals)), func(a, b string) int {
			return cmp.Or(evidence(b)-evidence(a), len(a)-len(b), cmp.Compare(a, b))
		})
		urls := slices.Sorted(slices.Values(rivals[base].urls))
		if weburl.IsFile(f.top) || evidence(base) < minEvidence {
			what := reason.Count(len(urls), "URL", "seems", "seem") + " to lead back into the folder, which --base-url " + base + " would check"
			return Unchecked{What: what, URLs: urls}, true
		}
		what := fmt.Sprintf("the base URL %s does not fit the folder, whose pages link to its files under %s, so %s not looked up in it",
			f.top, base, reason.Count(len(urls), "URL", "was", "were"))
		return Unchecked{What: what, URLs: urls, Failed: true}, true
	}
	return Unchecked{}, false
}

// markListedCode marks the scripts and style sheets that the directories' listings name.
func (ts *targets) markListedCode() {
	for _, t := range ts.recorded {
		if t.standIn && strings.HasSuffix(t.url, "/") {
			for name := range t.anchors.All() {
				ts.get(t.url + name).inFolder = true
			}
		}
	}
}

// A folderSite is a folder's files, and how they are linked under its base URL.
type folderSite struct {
	*targets
	top  string
	home *target
	used byUse[fileSet] // by another file

	// These count the links to its files that would not hold under any base URL.
	rooted, absolute int
}

func newFolderSite(ts *targets, top string) *folderSite {
	s := &folderSite{targets: ts, top: top, used: byUse[fileSet]{{}, {}}}
	s.home, _ = s.file("")
	for _, t := range ts.recorded {
		name, under := strings.CutPrefix(t.url, top)
		if !under || t.referrer == nil {
			continue
		}
		if file, how := s.file(name); file != nil && t.isLinkedFromBesides(file) {
			s.used[how][file] = true
			if t.absolute {
				s.absolute++
			} else if t.rooted {
				s.rooted++
			}
		}
	}
	return s
}

// file returns the page or code that the folder would serve for name, or nil. The use
// is asOther if the name is of some other kind of file.
func (s *folderSite) file(name string) (*target, use) {
	name, _, _ = strings.Cut(name, "?")
	if weburl.IsCode(name) {
		if t := s.byURL[s.top+name]; t != nil && (t.inFolder || t.hasContent()) {
			return t, asCode
		}
		return nil, asCode
	}
	for _, ending := range []string{"", ".html", "/"} {
		if t := s.byURL[s.top+name+ending]; t != nil {
			if chain := s.chain(t); chain[len(chain)-1].html && chain[len(chain)-1].hasContent() {
				return chain[len(chain)-1], asPage
			}
		}
	}
	if path.Ext(name) == "" || weburl.PageType(name) != "" {
		return nil, asPage
	}
	return nil, asOther
}

// maxBaseURL keeps a link with countless slashes from making as many rivals.
const maxBaseURL = 256

// rivals returns every directory above a link that leaves the folder.
func (s *folderSite) rivals() map[string]*rival {
	var outward []*target
	for _, t := range s.byURL {
		leaves := !strings.HasPrefix(t.url+"/", s.top) && !weburl.IsFile(t.url)
		if leaves && t.referrer != nil && strings.HasPrefix(t.referrer.url, s.top) {
			outward = append(outward, t)
		}
	}
	rivals := map[string]*rival{}
	for _, t := range outward {
		for end, last := len(weburl.Origin(t.url)), min(len(weburl.Dir(t.url)), maxBaseURL); end < last; end++ {
			if t.url[end] != '/' {
				continue
			}
			base := t.url[:end+1]
			if rivals[base] == nil {
				rivals[base] = &rival{stranded: byUse[fileSet]{{}, {}}}
			}
			s.weigh(rivals[base], t, t.url[end+1:])
		}
	}
	return rivals
}

// weigh adds to r a link that has this name under it. One from a page to its own
// namesake, as to a translation, strands nothing.
func (s *folderSite) weigh(r *rival, link *target, name string) {
	r.urls = append(r.urls, link.url)
	switch file, how := s.file(name); {
	case file != nil:
		if r.hits[how]++; !s.used[how][file] && link.isLinkedFromBesides(file) {
			r.stranded[how][file] = true
		}
	case how != asOther:
		r.misses++
	}
}

// evidenceFor counts the files that r strands, but for the home page: every site has one.
func (s *folderSite) evidenceFor(r *rival) (pages, code int) {
	pages, code = len(r.stranded[asPage]), len(r.stranded[asCode])
	if r.stranded[asPage][s.home] {
		pages--
	}
	return pages, code
}

// losesTo reports whether the site's links fit base better than its own base URL.
func (s *folderSite) losesTo(base string, r *rival) bool {
	spelt := s.absolute
	if weburl.Target(base) != weburl.Target(s.top) {
		spelt += s.rooted
	}
	bare := func(url string) string { return strings.TrimPrefix(weburl.Hostname(url), "www.") }
	switch {
	case r.misses > r.hits[asPage]+r.hits[asCode], spelt >= len(r.stranded[asPage])+len(r.stranded[asCode]):
		return false
	case bare(base) != bare(s.top) && (r.hits[asPage] == 0 || r.hits[asPage]+r.hits[asCode] < 2):
		return false // a CDN, or chance
	}
	pages, code := s.evidenceFor(r)
	return pages > len(s.used[asPage]) || code > len(s.used[asCode])
}
