package trap

import (
	"strconv"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// freeMonths is how far a crawl may page through a calendar before every date is
// charged. Until then a month's days are free, like all that a listing links to.
const freeMonths = 10 * 12

// A journey is how far a trail has paged through a calendar.
type journey struct {
	month  int // of the last page that showed one, counted from the year 0
	months int // passed so far
}

// past returns j after a page with the given links. A jump counts as a year at
// most, since an archive's index may lead to any month at once.
func (j journey) past(links []string) journey {
	month := monthShown(links)
	if month == 0 {
		return j
	}
	if j.month != 0 {
		j.months += min(distance(month, j.month), 12)
	}
	j.month = month
	return j
}

// hasStrayedTo reports whether url is a date past the free part of a calendar. Four
// digits that are far from the year last shown are something else, such as an ID.
func (j journey) hasStrayedTo(url string) bool {
	if j.months <= freeMonths {
		return false
	}
	year := dateOf(url).year
	return year > 0 && distance(year, j.month/12) <= 2
}

func distance(a, b int) int { return max(a-b, b-a) }

// monthShown returns the first month of which links has the days 1 to 28, or else the
// January of a year of which it has every month. It is 0 if there is neither.
func monthShown(links []string) (month int) {
	const allDays, allMonths = 1<<29 - 2, 1<<13 - 2
	seen := map[date]uint32{} // a bit for each day of a month, or month of a year
	for _, link := range links {
		switch d := dateOf(link); {
		case d.day > 0:
			whole := date{d.year, d.month, 0}
			if seen[whole] |= 1 << d.day; seen[whole]&allDays == allDays {
				return 12*d.year + d.month
			}
		case d.month > 0:
			whole := date{d.year, 0, 0}
			if seen[whole] |= 1 << d.month; seen[whole] == allMonths && month == 0 {
				month = 12*d.year + 1
			}
		}
	}
	return month
}

// A date is a year, a month or a day. The fields that it lacks are zero.
type date struct{ year, month, day int }

// dateOf returns the date with which url ends, as in "/2027/01/", "?on=2027-01-31"
// or "?year=2027&month=1", or else the zero date.
func dateOf(url string) date {
	rest := strings.TrimSuffix(strings.TrimSuffix(weburl.Target(url), "/"), ".html")
	var after [2]int // the numbers that follow the one at hand
	for range 3 {
		head := strings.TrimRightFunc(rest, isDigit)
		if head == rest {
			break
		}
		n, _ := strconv.Atoi(rest[len(head):]) // one too large for an int is no date either
		if len(rest)-len(head) == 4 && after[0] <= 12 {
			return date{n, after[0], after[1]}
		}
		if n < 1 || n > 31 {
			break
		}
		rest, after = head[:strings.LastIndexFunc(head, isDigit)+1], [2]int{n, after[0]}
	}
	return date{}
}
