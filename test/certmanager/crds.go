package certmanager

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// CRDDirectory finds the CRD manifests of the cert-manager version in go.mod.
// It asks the go command, so the working directory must be inside this module.
func CRDDirectory(ctx context.Context) (string, error) {
	const module = "github.com/cert-manager/cert-manager"
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("locate %s: %w", module, err)
	}
	return filepath.Join(strings.TrimSpace(string(out)), "deploy", "crds"), nil
}
