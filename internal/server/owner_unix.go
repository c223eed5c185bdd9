//go:build unix

package server

import (
	"os"
	"syscall"
)

func copyOwner(sourcePath, targetPath string) error {
	info, err := os.Stat(sourcePath)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return os.Chown(targetPath, int(owner.Uid), int(owner.Gid))
}
