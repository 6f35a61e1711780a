package fetch

import (
	"bytes"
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

// folders holds each folder that a seed names or lies in.
type folders struct {
	mu    sync.RWMutex
	paths []string // sorted, so that a folder comes before those inside it
}

func (f *folders) add(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i, found := slices.BinarySearch(f.paths, path); !found {
		f.paths = slices.Insert(f.paths, i, path)
	}
}

// open returns the folder that holds the file URL u, and u's name within it.
// Going through an os.Root keeps symbolic links from leading out.
func (f *folders) open(u string) (*os.Root, string, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	path := weburl.FilePath(u)
	for _, folder := range f.paths {
		if name, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(name) {
			root, err := os.OpenRoot(folder)
			return root, name, err
		}
	}
	return nil, "", ErrOutsideFolder
}

// getFile answers as a web server for the folder would.
func (c *Client) getFile(ctx context.Context, req Request) (resp Response) {
	root, name, err := c.folders.open(req.URL)
	if err != nil {
		return Response{Err: err} // no 404: a disk that is not mounted has not lost its pages
	}
	defer root.Close()
	switch err := c.readFile(ctx, root, name, req, &resp); {
	case err == nil:
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		resp.Status = http.StatusNotFound
	case errors.Is(err, fs.ErrPermission):
		resp.Status = http.StatusForbidden
	case strings.HasSuffix(err.Error(), "path escapes from parent"): // os does not export this error
		resp.Err = fmt.Errorf("symbolic link leads %w", ErrOutsideFolder)
	default:
		resp.Err = err
	}
	return resp
}

func (c *Client) readFile(ctx context.Context, root *os.Root, name string, req Request, resp *Response) error {
	info, err := root.Stat(name)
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
		resp.setContentType(typeByName(name))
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
		if name[0] != '.' && (entry.IsDir() || strings.Contains(typeByName(name), "html")) {
			page = fmt.Appendf(page, "<a href=\"./%s\"></a>\n", html.EscapeString(weburl.EscapePath(name)))
		}
	}
	return page, err
}

func typeByName(name string) string {
	// Package mime would claim that every page is UTF-8.
	switch ext := strings.ToLower(filepath.Ext(name)); ext {
	case ".html", ".htm", ".shtml":
		return "text/html"
	case ".xhtml":
		return "application/xhtml+xml"
	default:
		return mime.TypeByExtension(ext)
	}
}
