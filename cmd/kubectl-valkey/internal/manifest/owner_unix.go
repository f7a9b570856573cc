//go:build unix

package manifest

import (
	"os"
	"syscall"
)

// keepOwner gives file the original's group and owner, each as far as this user may.
func keepOwner(file *os.File, original os.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(-1, int(stat.Gid))
		_ = file.Chown(int(stat.Uid), -1)
	}
}
