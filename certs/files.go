package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Polling survives every way of replacing a file, which a watch on its inode does not.
const filePollInterval = time.Second

type files struct {
	served
	certFile, keyFile string
}

// NewFiles serves a PEM certificate and key that someone else issues, renews and injects.
// They must be readable now. Later, a missing or mismatched pair leaves the last good one in use.
func NewFiles(ctx context.Context, certFile, keyFile string) (Source, error) {
	source := &files{certFile: certFile, keyFile: keyFile}
	return source, source.reload(ctx)
}

// Run implements Source.
func (f *files) Run(ctx context.Context) {
	failing := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := f.reload(ctx)
		if err != nil && !failing {
			log.FromContext(ctx).Error(err, "Cannot reload the certificate; keeping the last good one")
		}
		failing = err != nil
	}, filePollInterval)
}

func (f *files) reload(ctx context.Context) error {
	certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return fmt.Errorf("load certificate %s and key %s: %w", f.certFile, f.keyFile, err)
	}
	f.serve(ctx, &certificate)
	return nil
}
