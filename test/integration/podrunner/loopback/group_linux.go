package loopback

import "syscall"

// ownGroup also stops the process if the test dies. SIGTERM lets an agent take its server along.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
