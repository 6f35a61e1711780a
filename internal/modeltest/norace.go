//go:build !race

package modeltest

const defaultSteps = 5
