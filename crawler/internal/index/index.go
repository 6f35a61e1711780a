// Package index is the full-text index of a crawl.
package index
