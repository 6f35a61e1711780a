package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/braid/braid/crawler/internal/weburl"
)

// indexFiles answer for their directory, the first that it has.
var indexFiles = []string{"index.html", "index.htm", "index.xhtml", "index.shtml"}

var errPathLeadsOut = fmt.Errorf("the path leads %w", ErrOutsideFolder)

// A folder is an [os.Root], which keeps symbolic links from leading out.
type folder interface {
	Name() string
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Close() error
}

// getFile answers as a static host would for the folder. It gives no ETag: an edit
// may keep a file's size and time, so only the content can tell.
func (c *Client) getFile(ctx context.Context, req Request) (resp Response) {
	mount, held := c.folders.find(req.URL)
	if !held {
		return Response{Err: errPathLeadsOut}
	}
	name, inside := mount.name(req.URL)
	if !inside {
		return Response{Err: errPathLeadsOut}
	}
	root, err := c.openFolder(mount.Dir)
	if err != nil {
		return Response{Err: err} // no 404: a disk that is not mounted has not lost its pages
	}
	defer root.Close()
	resp.Root = mount.URL
	switch err := c.readFile(ctx, root, name, req, &resp); {
	case err == nil:
	case isMissing(err):
		resp.Status, resp.Hint = http.StatusNotFound, c.spellings.hint(root, name)
		if resp.Hint == "" && !c.config.ExactFiles {
			resp.Hint = c.spellings.hint(root, name+".html")
		}
	case errors.Is(err, fs.ErrPermission):
		resp.Status = http.StatusForbidden
	case escapes(err):
		resp.Err = fmt.Errorf("a symbolic link leads %w", ErrOutsideFolder)
	default:
		resp.Err = err
	}
	return resp
}

func (c *Client) readFile(ctx context.Context, root folder, name string, req Request, resp *Response) error {
	path, _, hasQuery := strings.Cut(req.URL, "?")
	wantsDir := strings.HasSuffix(path, "/")
	file, info, err := c.openExact(root, name)
	if err == nil {
		defer file.Close()
	}
	if !wantsDir && !c.config.ExactFiles && (isMissing(err) || err == nil && info.IsDir()) && name != "." && c.hasFile(root, name+".html") {
		resp.standIn(path+".html", nil)
		return nil
	}
	switch pageType := weburl.PageType(name); {
	case err != nil:
		return err
	case info.IsDir() && !wantsDir:
		resp.Status, resp.Location = http.StatusMovedPermanently, path+"/"
	case info.IsDir():
		return resp.list(file, path)
	case wantsDir:
		return fs.ErrNotExist
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	case hasQuery && pageType != "":
		resp.standIn(path, nil)
	default:
		resp.Status = http.StatusOK
		resp.setContentType(cmp.Or(pageType, mime.TypeByExtension(filepath.Ext(name))))
		if req.wants(resp) {
			return resp.read(file, info.Size(), req.MaxBytes, c.charger(ctx, nil))
		}
	}
	return nil
}

// list answers for the directory at url. It links to the HTML files and visible
// directories inside, so that a crawl finds the files that nothing else links to.
// Under a base URL it has an anchor for each script and style sheet, by which a link
// report can tell that the site was built for another.
func (r *Response) list(dir *os.File, url string) error {
	entries, err := dir.ReadDir(-1)
	if err != nil {
		return err
	}
	var names, code []string
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if name[0] != '.' && (entry.IsDir() || weburl.PageType(name) != "") {
			names = append(names, name)
		} else if weburl.IsCode(name) && !weburl.IsFile(url) {
			code = append(code, name)
		}
	}
	slices.Sort(names)
	index := ""
	if i := slices.IndexFunc(indexFiles, func(name string) bool { return slices.Contains(names, name) }); i >= 0 {
		index = url + indexFiles[i]
	}
	r.standIn(index, names)
	for _, name := range slices.Sorted(slices.Values(code)) {
		r.Body = fmt.Appendf(r.Body, "<p id=\"%s\">\n", html.EscapeString(weburl.EscapePath(name)))
	}
	return nil
}

// standIn makes r the page that [Response.StandIn] describes.
func (r *Response) standIn(served string, names []string) {
	r.Status, r.StandIn, r.NoIndex = http.StatusOK, true, true
	r.setContentType("text/html; charset=utf-8")
	if served != "" {
		r.Body = fmt.Appendf(nil, "<link rel=canonical href=\"%s\"><a href=\"%[1]s\"></a>\n", html.EscapeString(served))
	}
	for _, name := range names {
		r.Body = fmt.Appendf(r.Body, "<a href=\"./%s\"></a>\n", html.EscapeString(weburl.EscapePath(name)))
	}
}

// openIn opens a file of any kind, without waiting for the writer of a pipe.
func openIn(root folder, name string) (*os.File, fs.FileInfo, error) {
	const flags = os.O_RDONLY | syscall.O_NONBLOCK
	file, err := root.OpenFile(name, flags, 0)
	if escapes(err) { // an os.Root refuses every absolute symbolic link, even one that stays inside it
		folder, _ := filepath.EvalSymlinks(root.Name()) // a failure leaves nothing for Rel
		target, _ := filepath.EvalSymlinks(filepath.Join(root.Name(), name))
		if direct, relErr := filepath.Rel(folder, target); relErr == nil && target != "" {
			file, err = root.OpenFile(direct, flags, 0)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// openExact is openIn as on a file system that matches names byte for byte.
func (c *Client) openExact(root folder, name string) (*os.File, fs.FileInfo, error) {
	file, info, err := openIn(root, name)
	found := err == nil || errors.Is(err, fs.ErrPermission)
	if !found || c.spellings.isExact(root, name) {
		return file, info, err
	}
	if err == nil {
		_ = file.Close() // nothing was written
	}
	return nil, nil, fs.ErrNotExist
}

func (c *Client) hasFile(root folder, name string) bool {
	file, info, err := c.openExact(root, name)
	if err != nil {
		return false
	}
	defer file.Close()
	return info.Mode().IsRegular()
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// escapes recognizes an error that package os does not export.
func escapes(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "path escapes from parent")
}
