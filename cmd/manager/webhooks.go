package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"valkey.io/valkey-operator/certs"
	"valkey.io/valkey-operator/webhooks"
)

// webhookServer runs outside the controller manager, whose start and stop it has to outlast.
type webhookServer struct {
	webhook.Server
	source   certs.Source
	draining atomic.Bool
}

func newWebhookServer(ctx context.Context, c client.WithWatch, cache client.Reader, opts *options, self identity) (*webhookServer, error) {
	installation := certs.Options{
		Namespace:            self.namespace,
		Service:              opts.webhookService,
		WebhookConfiguration: opts.webhookConfiguration,
		CRDs:                 []string{"valkeyclusters.valkey.io", "valkeynodes.valkey.io"},
	}
	server := &webhookServer{}
	switch opts.webhookCertMode {
	case certs.ModeCertManager:
		server.source = certs.NewCertManager(c, installation)
	case certs.ModeSelfManaged:
		server.source = certs.NewSelfManaged(c, installation)
	default:
		var err error
		if server.source, err = certs.NewFiles(ctx, opts.webhookCert.certFile(), opts.webhookCert.keyFile()); err != nil {
			return nil, fmt.Errorf("--webhook-cert-path: %w", err)
		}
	}
	certs.ExportValidity(server.source)
	server.Server = webhook.NewServer(webhook.Options{Host: opts.webhookHost, Port: opts.webhookPort, TLSOpts: opts.tlsOptions(server.source)})
	webhooks.Register(server, webhooks.Options{OperatorUsername: self.username, Reader: c, Cache: cache, Pods: c})
	return server, nil
}

// Register implements webhook.Server.
func (s *webhookServer) Register(path string, handler http.Handler) {
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	}))
}

// drain ends each connection after its next answer. Otherwise an API server could
// send a request down a kept-alive connection just as it closes, and would not retry.
func (s *webhookServer) drain() { s.draining.Store(true) }

func (s *webhookServer) run(ctx context.Context) error {
	go s.source.Run(ctrl.LoggerInto(ctx, ctrl.Log.WithName("certs")))
	if err := s.Start(ctx); err != nil {
		return fmt.Errorf("serve webhooks: %w", err)
	}
	return nil
}
