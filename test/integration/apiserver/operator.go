package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"valkey.io/valkey-operator/webhooks"
)

// OperatorOptions adds a suite's own parts to the operator. With none it serves only the webhooks.
type OperatorOptions struct {
	// Config may adjust the operator's copy of OperatorConfig, for example to wrap its transport.
	Config func(*rest.Config)
	// Manager may adjust the manager's options, for example its cache.
	Manager func(*ctrl.Options)
	// Setup adds controllers.
	Setup func(ctrl.Manager) error
}

// Operator is a running manager with the real webhooks.
type Operator struct {
	// Manager is the running manager.
	Manager ctrl.Manager

	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// StartOperator starts a manager as OperatorUsername, and returns once the API server reaches its
// webhooks and its cache has synced. It runs until Stop; ctx bounds only the start. One runs at a time.
func (s *Server) StartOperator(ctx context.Context, opts OperatorOptions) (*Operator, error) {
	restConfig := rest.CopyConfig(s.OperatorConfig)
	if opts.Config != nil {
		opts.Config(restConfig)
	}
	options := ctrl.Options{
		Scheme:     s.Scheme,
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)}, // a restart reuses the names
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: s.serving.LocalServingHost, Port: s.serving.LocalServingPort, CertDir: s.serving.LocalServingCertDir,
		}),
	}
	if opts.Manager != nil {
		opts.Manager(&options)
	}
	mgr, err := ctrl.NewManager(restConfig, options)
	if err != nil {
		return nil, fmt.Errorf("create the manager: %w", err)
	}
	direct, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, fmt.Errorf("create the webhooks' client: %w", err)
	}
	webhooks.Register(mgr.GetWebhookServer(), webhooks.Options{OperatorUsername: OperatorUsername, Reader: direct, Pods: direct})
	if opts.Setup != nil {
		if err := opts.Setup(mgr); err != nil {
			return nil, fmt.Errorf("set up the controllers: %w", err)
		}
	}

	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	starting, abandon := context.WithTimeout(ctx, patience)
	defer abandon()
	operator := &Operator{Manager: mgr, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(operator.done)
		defer abandon()
		operator.err = mgr.Start(running)
	}()
	err = s.AwaitAdmission(starting)
	if err == nil && !mgr.GetCache().WaitForCacheSync(starting) {
		err = errors.New("the manager's cache did not sync")
	}
	if err != nil {
		return nil, errors.Join(err, operator.Stop())
	}
	return operator, nil
}

// ManagerFlags have cmd/manager run as OperatorUsername, and serve the webhooks in place of StartOperator.
func (s *Server) ManagerFlags() ([]string, error) {
	content, err := s.operator.KubeConfig()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.dir, "operator-kubeconfig")
	return []string{
		"--kubeconfig=" + path,
		"--operator-namespace=default",
		"--webhook-cert-path=" + s.serving.LocalServingCertDir,
		"--webhook-bind-address=" + net.JoinHostPort(s.serving.LocalServingHost, strconv.Itoa(s.serving.LocalServingPort)),
	}, os.WriteFile(path, content, 0o600)
}

// AwaitAdmission waits until the API server reaches an operator's webhooks.
func (s *Server) AwaitAdmission(ctx context.Context) error {
	return s.awaitWebhooks(ctx, "denied the request")
}

// Stop ends the manager, waits for it, and returns its error. It may be called again.
func (o *Operator) Stop() error {
	o.cancel()
	<-o.done
	return o.err
}
