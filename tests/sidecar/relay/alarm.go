package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps on a timerfd, because Go's own timers can be up to a millisecond late. It takes that
// descriptor only when it first has to sleep, as a relay that only counts may have thousands of clients.
type alarm struct {
	file       *os.File
	descriptor int
}

func (a *alarm) sleepUntil(due time.Time) {
	left := time.Until(due)
	if left <= 0 {
		return
	}
	if a.file == nil {
		a.descriptor = must(unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC))
		a.file = os.NewFile(uintptr(a.descriptor), "alarm")
	}
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(left.Nanoseconds())}
	must(0, unix.TimerfdSettime(a.descriptor, 0, &setting, nil))
	var expirations [8]byte
	must(a.file.Read(expirations[:]))
}

func (a *alarm) close() {
	if a.file != nil {
		a.file.Close()
	}
}
