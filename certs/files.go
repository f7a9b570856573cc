package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Polling survives every way of replacing a file, which a watch on its inode does not.
const filePollInterval = time.Second

type files struct {
	served
	content *dynamiccertificates.DynamicCertKeyPairContent
}

// NewFiles serves a PEM certificate and key that someone else issues, renews and injects.
// They must be readable now. Later, a missing or mismatched pair leaves the last good one in use.
func NewFiles(ctx context.Context, certFile, keyFile string) (Source, error) {
	content, err := dynamiccertificates.NewDynamicServingContentFromFiles("serving", certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("load certificate %s and key %s: %w", certFile, keyFile, err)
	}
	source := &files{content: content}
	return source, source.reload(ctx)
}

// Run implements Source.
func (f *files) Run(ctx context.Context) {
	failing := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := f.reload(ctx)
		if err != nil && !failing {
			log.FromContext(ctx).Error(err, "Cannot reload the certificate; keeping the last good one", "files", f.content.Name())
		}
		failing = err != nil
	}, filePollInterval)
}

func (f *files) reload(ctx context.Context) error {
	if err := f.content.RunOnce(ctx); err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(f.content.CurrentCertKeyContent())
	if err != nil {
		return err
	}
	f.serve(ctx, &certificate)
	return nil
}
