package apiserver

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Output is what kubectl printed. Warnings and errors are in Stderr.
type Output struct {
	Stdout, Stderr string
}

// Kubectl runs the real kubectl as an administrator. Where it fails, the error wraps
// an *exec.ExitError and repeats what was printed.
func (s *Server) Kubectl(ctx context.Context, stdin string, args ...string) (Output, error) {
	command := exec.CommandContext(ctx, "kubectl", append([]string{"--kubeconfig", s.Kubeconfig, "--cache-dir", s.kubectlCache()}, args...)...)
	var stdout, stderr strings.Builder
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := command.Run()
	output := Output{Stdout: stdout.String(), Stderr: stderr.String()}
	if err != nil {
		return output, fmt.Errorf("kubectl %s: %w\n%s%s", strings.Join(args, " "), err, output.Stdout, output.Stderr)
	}
	return output, nil
}

func (s *Server) kubectlCache() string { return filepath.Join(s.dir, "kubectl-cache") }
