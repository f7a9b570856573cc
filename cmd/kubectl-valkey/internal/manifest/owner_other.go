//go:build !unix

package manifest

import "os"

// keepOwner has nothing to do where a new file inherits its rights from the directory.
func keepOwner(*os.File, os.FileInfo) {}
