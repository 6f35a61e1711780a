package crawler_test

import (
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// A failing transport gives an error for one path.
type failing struct {
	web
	path string
	err  error
}

func (f failing) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path == f.path {
		return nil, f.err
	}
	return f.web.RoundTrip(r)
}

func failedToCheck(t *testing.T, d *db) (urls []string) {
	t.Helper()
	report, err := store.ReportLinks(t.Context(), d)
	require.NoError(t, err)
	for _, gap := range report.Unchecked {
		if gap.Failed {
			urls = append(urls, gap.URLs...)
		}
	}
	return urls
}

func TestRunningOutOfFilesBreaksNoLink(t *testing.T) {
	for _, cause := range []error{
		&net.OpError{Op: "dial", Err: os.NewSyscallError("socket", syscall.EMFILE)},
		&net.DNSError{Name: "site.test", Err: "dial udp: socket: " + syscall.EMFILE.Error()},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, d := web{}, newDB(t)
			s := w.add("http://site.test", routes{"/": links("a", "b"), "*": leaf})
			_, err := d.try(crawler.Config{Transport: failing{w, "/robots.txt", cause}}, s.url)
			require.ErrorContains(t, err, syscall.EMFILE.Error())
			assert.Empty(t, d.broken())

			d.crawl(crawler.Config{Transport: failing{w, "/a", cause}})
			assert.Equal(t, outcomes{"/": store.OK, "/a": store.Skipped, "/b": store.OK}, d.outcomes(s.url))
			assert.Equal(t, []string{s.url + "/a"}, failedToCheck(t, d))

			d.crawl(crawler.Config{Transport: w})
			assert.Len(t, d.with(store.OK, ""), 3)
			assert.Empty(t, failedToCheck(t, d))
		})
	}
}
