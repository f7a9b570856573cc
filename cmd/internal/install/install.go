// Package install lets an init container hand its program to a container of another image, since the operator's image has no cp.
package install

import (
	"errors"
	"io"
	"os"
)

// Self does not sync its copy: after a power cut the init container runs again.
func Self(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.Open(self)
	if err != nil {
		return err
	}
	copied, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return errors.Join(err, program.Close())
	}
	_, err = io.Copy(copied, program)
	if err := errors.Join(err, copied.Close(), program.Close()); err != nil {
		return err
	}
	return os.Rename(copied.Name(), path)
}
