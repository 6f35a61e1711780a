package extract

import (
	"bytes"
	"iter"

	"golang.org/x/net/html/atom"

	"github.com/braid/braid/crawler/store"
)

// addChecked takes in what only a link check needs of t: its anchors, and the
// resources that a browser loads for it.
func (l *links) addChecked(t *tag) {
	for _, a := range t.attributes {
		switch name := string(a.name); {
		case len(a.value) == 0:
		case name == "id", name == "name" && t.name == atom.A && !bytes.Equal(a.value, t.value("id")):
			l.anchors = store.AppendAnchor(l.anchors, a.value)
		case name == "style":
			l.addCSS(a.value, "style")
		case name == "background" && (t.name == atom.Body || t.name == atom.Table || t.traits.any(tablePart)):
			l.addResource(a.value, t.name.String(), nil)
		}
	}
	if t.traits.any(foreign) {
		l.addSVGResource(t)
		return
	}
	element, alt := t.name.String(), t.value("alt")
	switch t.name {
	case atom.Img, atom.Image, atom.Source:
		l.addResource(t.value("src"), element, alt)
		l.addSourceSet(t.value("srcset"), element, alt)
	case atom.Video:
		l.addResource(t.value("src"), element, nil)
		l.addResource(t.value("poster"), element, nil)
	case atom.Audio, atom.Embed, atom.Script, atom.Track:
		l.addResource(t.value("src"), element, nil)
	case atom.Object:
		l.addResource(t.value("data"), element, nil)
	case atom.Input:
		if t.is("type", "image") {
			l.addResource(t.value("src"), element, alt)
		}
	case atom.Link:
		if hasToken(t.value("rel"), "stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon",
			"apple-touch-startup-image", "manifest", "preload", "modulepreload", "prefetch", "alternate", "next", "prev") {
			l.addResource(t.value("href"), element, nil)
			l.addSourceSet(t.value("imagesrcset"), element, nil)
		}
	}
}

func (l *links) addSVGResource(t *tag) {
	href, _ := t.href()
	switch t.name {
	case atom.Image, svgFeImage:
		l.addResource(href, "image", nil)
	case atom.Script:
		l.addResource(href, "script", nil)
	case svgUse:
		l.addResource(href, "use", nil)
	}
}

// addResource notes a URL that a browser loads. It loads nothing for an empty one,
// or for a part of the page itself.
func (l *links) addResource(url []byte, element string, alt []byte) {
	const data = "data:" // which may be megabytes long
	trimmed := bytes.TrimSpace(url)
	if len(trimmed) > 0 && trimmed[0] != '#' && !bytes.EqualFold(trimmed[:min(len(trimmed), len(data))], []byte(data)) {
		l.add(url, element, alt)
	}
}

func (l *links) addSourceSet(srcset []byte, element string, alt []byte) {
	for url := range candidates(srcset) {
		l.addResource(url, element, alt)
	}
}

func (l *links) addCSS(css []byte, element string) {
	for url := range cssURLs(css) {
		l.addResource(url, element, nil)
	}
}

// candidates yields the URLs of a srcset, by the HTML standard's rules: a URL runs
// to white space and may hold commas, and its descriptors run to a comma outside
// parentheses.
func candidates(srcset []byte) iter.Seq[[]byte] {
	const space = " \t\n\f\r"
	return func(yield func([]byte) bool) {
		for rest := srcset; ; {
			if rest = bytes.TrimLeft(rest, space+","); len(rest) == 0 {
				return
			}
			end := bytes.IndexAny(rest, space)
			if end < 0 {
				end = len(rest)
			}
			url := bytes.TrimRight(rest[:end], ",")
			if !yield(url) {
				return
			}
			if rest = rest[end:]; len(url) == end {
				rest = skipDescriptors(rest)
			}
		}
	}
}

func skipDescriptors(rest []byte) []byte {
	inParentheses := false
	for i, c := range rest {
		switch {
		case c == '(' || c == ')':
			inParentheses = c == '('
		case c == ',' && !inParentheses:
			return rest[i:]
		}
	}
	return nil
}
