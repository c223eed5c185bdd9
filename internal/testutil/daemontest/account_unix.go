//go:build unix

package daemontest

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// prepareChildAttributes puts each child in its own process group, so that it can still clean up after a signal to the test's group.
// Under root with dropsPrivileges, the children run as the user nobody, who becomes the owner of directory.
func prepareChildAttributes(directory string, dropsPrivileges bool) (*syscall.SysProcAttr, error) {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if !dropsPrivileges || os.Geteuid() != 0 {
		return attributes, nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("find an unprivileged user: %w", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, fmt.Errorf("parse the uid and gid of the user nobody: %w", err)
	}
	attributes.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return attributes, os.Chown(directory, uid, gid)
}
