package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/braid/braid/crawler/internal/weburl"
)

// folders holds the URL of each folder that a seed names or lies in.
type folders struct {
	mu   sync.RWMutex
	urls []string // sorted, so that a folder comes before those inside it
}

func (f *folders) add(url string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i, found := slices.BinarySearch(f.urls, url); !found {
		f.urls = slices.Insert(f.urls, i, url)
	}
}

// find returns the outermost folder that holds the file URL u, and u's name within it.
func (f *folders) find(u string) (folder, name string, ok bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, folder := range f.urls {
		if strings.HasPrefix(u, folder) {
			name, err := filepath.Rel(weburl.FilePath(folder), weburl.FilePath(u))
			return folder, name, err == nil && filepath.IsLocal(name)
		}
	}
	return "", "", false
}

// getFile answers as a web server for the folder would.
func (c *Client) getFile(ctx context.Context, req Request) (resp Response) {
	folder, name, ok := c.folders.find(req.URL)
	if !ok {
		return Response{Err: ErrOutsideFolder}
	}
	root, err := os.OpenRoot(weburl.FilePath(folder)) // which keeps symbolic links from leading out
	if err != nil {
		return Response{Err: err} // no 404: a disk that is not mounted has not lost its pages
	}
	defer root.Close()
	resp.Root = folder
	switch err := c.readFile(ctx, root, name, req, &resp); {
	case err == nil:
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		resp.Status = http.StatusNotFound
	case errors.Is(err, fs.ErrPermission):
		resp.Status = http.StatusForbidden
	case escapes(err):
		resp.Err = fmt.Errorf("symbolic link leads %w", ErrOutsideFolder)
	default:
		resp.Err = err
	}
	return resp
}

// escapes recognizes an error that package os does not export.
func escapes(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "path escapes from parent")
}

// stat also returns a name by which root opens the file. An os.Root refuses
// every absolute symbolic link, even one that stays inside it.
func stat(root *os.Root, name string) (fs.FileInfo, string, error) {
	info, err := root.Stat(name)
	if escapes(err) {
		folder, _ := filepath.EvalSymlinks(root.Name()) // a failure leaves nothing for Rel
		target, _ := filepath.EvalSymlinks(filepath.Join(root.Name(), name))
		if direct, relErr := filepath.Rel(folder, target); relErr == nil && target != "" {
			info, err = root.Stat(direct)
			name = direct
		}
	}
	return info, name, err
}

func (c *Client) readFile(ctx context.Context, root *os.Root, name string, req Request, resp *Response) error {
	contentType := cmp.Or(weburl.PageType(name), mime.TypeByExtension(filepath.Ext(name)))
	info, name, err := stat(root, name)
	if err != nil {
		return err
	}
	path, _, _ := strings.Cut(req.URL, "?")
	var body io.Reader
	size := info.Size()
	switch isDir := strings.HasSuffix(path, "/"); {
	case info.IsDir() && !isDir:
		resp.Status, resp.Location = http.StatusMovedPermanently, path+"/"
		return nil
	case info.IsDir():
		page, err := listing(root, name)
		if err != nil {
			return err
		}
		resp.setContentType("text/html; charset=utf-8")
		resp.NoIndex = true
		body, size = bytes.NewReader(page), int64(len(page))
	case isDir:
		return fs.ErrNotExist
	case !info.Mode().IsRegular(): // opening a pipe would block
		return errors.New("not a regular file")
	default:
		resp.setContentType(contentType)
		resp.ETag = fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), size)
		if resp.ETag == req.ETag {
			resp.Status = http.StatusNotModified
			return nil
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		body = file
	}
	resp.Status = http.StatusOK
	if req.Want == Any || req.Want == HTML && resp.HTML {
		return resp.read(body, size, req.MaxBytes, c.charger(ctx, nil))
	}
	return nil
}

// listing returns a page that links to a directory's HTML files and visible
// subdirectories, so that a crawl finds the files that nothing else links to.
func listing(root *os.Root, dir string) ([]byte, error) {
	entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(dir))
	var page []byte
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if name[0] != '.' && (entry.IsDir() || weburl.PageType(name) != "") {
			page = fmt.Appendf(page, "<a href=\"./%s\"></a>\n", html.EscapeString(weburl.EscapePath(name)))
		}
	}
	return page, err
}
