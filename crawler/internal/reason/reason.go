// Package reason words why a URL that is not broken gave no page, or only part of one. A store
// keeps a short cause, and a report makes a sentence of it.
package reason

import (
	"strings"

	"github.com/braid/braid/internal/human"
)

// The recorded causes that are no clause, or their starts. Stores keep them, so they
// must not change. Any other cause of a skipped or blocked URL can follow "because".
const (
	PastDepthLimit = "past the depth limit of "
	PastPageLimit  = "past the limit of "
	Trap           = "a likely trap: "
	Disallowed     = "disallowed by robots.txt"
)

// Host starts a cause that lies with a URL's host as a whole. It is a clause.
const Host = "the host "

// hostInFormat1 is what stores of format 1 have in the place of such a clause.
const hostInFormat1 = "left for a later run, because of its host: "

// Others stands for several causes.
const Others = "of other causes"

// Sentence says what became of n URLs that have this outcome and cause, as in
// "2 URLs were skipped because the depth limit of 3 was reached".
func Sentence[Outcome ~string](n int, outcome Outcome, cause string) string {
	return Count(n, "URL", "was", "were") + " " + Predicate(outcome, cause)
}

// Count writes n of a noun with its verb, as in "1 page is" or "2 pages are".
func Count(n int, noun, singular, plural string) string {
	if n == 1 {
		plural = singular
	}
	return human.Count(n, noun) + " " + plural
}

// Predicate completes "It was", for a URL that is skipped, throttled, blocked or truncated.
func Predicate[Outcome ~string](outcome Outcome, cause string) string {
	if detail, found := strings.CutPrefix(cause, hostInFormat1); found {
		cause = Host + "was not available (" + detail + ")"
	}
	switch outcome {
	case "throttled":
		if cause != Others && !strings.HasPrefix(cause, Host) {
			cause = "the server asked for a pause (" + cause + ")"
		}
		return "left for later because " + cause
	case "truncated":
		if cause == Others {
			return "read only in part because " + cause
		}
		return "read only in part (" + cause + ")"
	case "blocked":
		if cause == Disallowed {
			cause = "robots.txt forbids it"
		}
		return "not requested because " + cause
	}
	if cause, isTrap := strings.CutPrefix(cause, Trap); isTrap {
		return "skipped as a likely trap, because " + cause
	}
	if strings.HasPrefix(cause, PastDepthLimit) || strings.HasPrefix(cause, PastPageLimit) {
		cause = strings.TrimPrefix(cause, "past ") + " was reached"
	}
	return "skipped because " + cause
}
