package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps on a timerfd, because Go's own timers can be up to a millisecond late.
type alarm struct {
	*os.File
	descriptor int
}

func newAlarm() alarm {
	descriptor := must(unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC))
	return alarm{os.NewFile(uintptr(descriptor), "alarm"), descriptor}
}

func (a alarm) sleepUntil(due time.Time) {
	left := time.Until(due)
	if left <= 0 {
		return
	}
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(left.Nanoseconds())}
	must(0, unix.TimerfdSettime(a.descriptor, 0, &setting, nil))
	var expirations [8]byte
	must(a.Read(expirations[:]))
}
