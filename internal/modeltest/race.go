//go:build race

package modeltest

const defaultSteps = 4
