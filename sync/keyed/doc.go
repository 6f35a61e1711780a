// Package keyed provides a lock and a semaphore for each value of a key: an
// account, a file or a tenant.
//
// A key needs no declaring, and costs nothing while nobody holds or wants it.
// Keys are told apart by ==, so different keys never share a lock. As with a map,
// an interface key whose value cannot be compared panics. So does a key that is
// not equal to itself, such as a NaN, since it could never be released.
//
// A release of a key happens before every acquisition that it lets proceed.
package keyed
