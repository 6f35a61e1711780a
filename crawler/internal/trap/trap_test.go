package trap

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler/store"
)

const site = "http://site.test"

func TestPatternKeepsTheWordsThatTellKindsOfPageApart(t *testing.T) {
	for target, want := range map[string]string{
		"/": "/", "/about/": "/about/", "/calendar/2027/01": "/calendar/#/#", "/days/-3": "/days/#",
		"/shop/item-12.html": "/shop/item-#", "/shop/page3": "/shop/page#", "/shop/blue-shirt-12": "/shop/#",
		"/events/march-2027": "/events/#", "/session/fe123456": "/session/#", "/session/x1y2": "/session/#",
		"/?page=2": "/?page", "/?topic=5&page=2": "/?topic", "/?start=10&t=5": "/?t", "/?f=1&t=5": "/?", "/?x1=1": "/?", "/?5": "/?",
		"/?id=5&route=shop/item": "/?route=shop/item", "/?route=66&id=5": "/?", "/?action=edit": "/?action",
	} {
		assert.Equal(t, want, Pattern(site+target), target)
	}
}

func TestOnlyANumberThatIsCalledAPageIsOne(t *testing.T) {
	for target, want := range map[string]string{
		"/c/5/page/3/": "3", "/page-3.html": "3", "/shop_page3": "3", "/?f=1&start=40&t=5": "40", "/page/2?size=9": "2",
		"/": "", "/calendar/3": "", "/homepage/3": "", "/?month=3": "", "/?top=3": "", "/?offset=-3": "",
		"/?start=2027-01-01": "", "/?start=20270101": "",
	} {
		_, number := cutPageNumber(site + target)
		assert.Equal(t, want, number, target)
	}
}

func TestDateIsReadFromTheEndOfAURL(t *testing.T) {
	for target, want := range map[string]date{
		"/2027": {2027, 0, 0}, "/cal/2027/01/": {2027, 1, 0}, "/?on=2027-01-31": {2027, 1, 31}, "/2027/1/5.html": {2027, 1, 5},
		"/?year=2027&month=2": {2027, 2, 0}, "/": {}, "/5": {}, "/2027/01/05/title": {}, "/2027/13": {}, "/2027/1/32": {}, "/12345/1": {},
	} {
		assert.Equal(t, want, dateOf(site+":8080"+target), target)
	}
}

func TestOnlyNearbyDatesAreChargedFarIntoACalendar(t *testing.T) {
	var listings Listings
	var trail Trail
	for year := 2027; year <= 2038; year++ {
		assert.Empty(t, BudgetFor(fmt.Sprint(site, "/day/", year, "-1-1"), trail))
		var months []string
		for month := 1; month <= 12; month++ {
			months = append(months, fmt.Sprint(site, "/month/", year, "-", month))
		}
		trail = listings.Past(trail, fmt.Sprint(site, "/year/", year), months, nil)
	}
	assert.Equal(t, farDates, BudgetFor(site+"/month/2038-5", trail))
	assert.Empty(t, BudgetFor(site+"/event/7215", trail))
	assert.Empty(t, BudgetFor(site+"/2038/05/01/a-title", trail))
}

func TestTrailSurvivesTheStore(t *testing.T) {
	redirected := Trail{}.Past(site + "/a/a/1").Through(site + "/b").Through(site + "/c")
	for _, trail := range []Trail{{}, redirected, {exemptions: 2, chain: 3, listing: 4, calendar: journey{5, 6}}, {exemptions: 1, FromSeed: true, hops: []int{7}}} {
		assert.Equal(t, trail, ParseTrail(trail.String()))
	}
	assert.Zero(t, ParseTrail(""))
	assert.Equal(t, Trail{pattern: 35, repeats: 1, length: 9, hops: []int{7}}, ParseTrail("z 1 0 9 0 7 "), "the first format")
}

func TestShortChainsLeaveTheBudgetToLongOnes(t *testing.T) {
	const limit, topics = 50, 30
	spent := Spent{}
	// walk returns how many of a topic's pages are requested.
	walk := func(topic, pages int) int {
		url := func(page int) string { return fmt.Sprintf("%s/topic/%d/%03d", site, topic, page) }
		trail := Trail{}.Past(site + "/forum/1")
		assert.Empty(t, BudgetFor(url(1), trail))
		spent.Charge(ChainStart(url(1), trail, []string{url(2)}))
		for page := 2; page <= pages; page++ {
			trail = trail.Past(url(page - 1))
			budget := BudgetFor(url(page), trail)
			if spent.Forbids(budget, limit) != "" {
				return page - 1
			}
			spent.Charge(budget)
		}
		return pages
	}
	for topic := range topics {
		assert.Equal(t, 4, walk(topic, 4))
	}
	assert.Equal(t, 1+shortChain+limit-3*firstChains, walk(topics, 999))
	assert.Equal(t, 1+shortChain, walk(topics+1, 999))
	assert.Empty(t, ChainStart(site+"/topic/1", Trail{}, []string{site + "/topic/1", site + "/forum/1"}))
}

func TestSurveyExemptsWhatAListingLinksToAndItsShortSeries(t *testing.T) {
	page := func(outcome store.Outcome, target string, links ...string) store.Page {
		for i := range links {
			links[i] = site + links[i]
		}
		return store.Page{URL: site + target, Outcome: outcome, Links: links}
	}
	records := []store.Page{page(store.OK, "/list", "/item/1", "/item/2", "/t?id=1"), page(store.Redirect, "/go", "/item/3")}
	for i := range 2 * shortChain {
		records = append(records, page(store.OK, fmt.Sprint("/item/", i+5), "/item/4"))
	}
	for target, want := range map[string]bool{"/item/1": true, "/item/3": false, "/item/4": false, "/t?id=1&page=3": true, "/t?id=2&page=3": false} {
		url, trail := site+target, Trail{}.Past(site+target)
		for _, trail.exemptions = range []int{0, maxExemptions} {
			survey := NewSurvey()
			survey.Suspect(url, trail)
			for _, record := range records {
				survey.Read(record)
			}
			next, exempt := survey.Exempt(url, trail)
			assert.Equal(t, want && trail.exemptions == 0, exempt, target)
			assert.Equal(t, exempt, BudgetFor(url, next) == "", target)
		}
	}
}
