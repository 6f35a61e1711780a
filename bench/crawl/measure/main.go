//go:build linux

// Command measure runs a command, and then prints as its last line the
// nanoseconds that it took and its peak resident memory in bytes.
//
// Linux starts a child's peak at its parent's size, so the benchmark process,
// which holds whole sites in memory, cannot measure its children itself.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func main() {
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	err := cmd.Run()
	elapsed := time.Since(start)
	if cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("\n%d %d", elapsed, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss*1024)
	os.Exit(cmd.ProcessState.ExitCode())
}
