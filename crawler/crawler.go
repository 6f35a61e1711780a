// Package crawler crawls web sites and folders into a store.
package crawler
