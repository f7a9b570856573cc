// Package apiserver runs a real API server with this project's CRDs and webhooks, for integration tests.
//
// A suite calls Start, then StartOperator. One that needs objects from before an
// upgrade sets Options.LegacyCRDs, stores them, and calls Install in between.
// KUBEBUILDER_ASSETS must name the directory of etcd and kube-apiserver, and kubectl must be on PATH.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// OperatorUsername is the user that the operator runs as.
const OperatorUsername = "system:serviceaccount:valkey-operator-system:valkey-operator"

// patience bounds each wait. It is long so that a loaded machine does not fail a test.
const patience = 2 * time.Minute

const pollInterval = 50 * time.Millisecond

// Options configures a Server.
type Options struct {
	// LegacyCRDs installs only the v1alpha1 CRDs of test/fixtures/legacy-crds, and no webhooks.
	LegacyCRDs bool
	// ShippedRBAC gives the operator only config/rbac/role.yaml. Otherwise it may do anything.
	ShippedRBAC bool
	// AddToScheme registers types beyond client-go's, apiextensions' and this project's.
	AddToScheme []func(*runtime.Scheme) error
	// Environment may adjust envtest before it starts, for example to add flags or other CRDs.
	Environment func(*envtest.Environment)
}

// Server is a running etcd and kube-apiserver.
type Server struct {
	// Config and Client act as an administrator, with no cache.
	Config *rest.Config
	Client client.WithWatch
	// OperatorConfig acts as OperatorUsername.
	OperatorConfig *rest.Config
	// Scheme is the scheme of Client and of every manager.
	Scheme *runtime.Scheme
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	env      *envtest.Environment
	operator *envtest.AuthenticatedUser
	serving  envtest.WebhookInstallOptions
	dir      string
}

// Start starts a Server. Until an operator runs, the webhooks fail closed.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{Scheme: runtime.NewScheme()}
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, opts Options) (err error) {
	types := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme, v1alpha2.AddToScheme)
	types.Register(opts.AddToScheme...)
	if err := types.AddToScheme(s.Scheme); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "valkey-apiserver-"); err != nil {
		return err
	}
	s.serving = envtest.WebhookInstallOptions{LocalServingHost: "127.0.0.1"}
	if err := s.serving.PrepWithoutInstalling(); err != nil {
		return fmt.Errorf("prepare the webhook's certificate: %w", err)
	}

	env := &envtest.Environment{
		Scheme: s.Scheme, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: patience},
	}
	if opts.LegacyCRDs {
		env.CRDDirectoryPaths = []string{Path("test/fixtures/legacy-crds")}
	}
	if opts.Environment != nil {
		opts.Environment(env)
	}
	s.Config, err = env.Start()
	if env.Config != nil {
		s.env = env // the processes run, even if a later step of envtest failed
	}
	if err != nil {
		return fmt.Errorf("start etcd and kube-apiserver (make test gets them and sets KUBEBUILDER_ASSETS): %w", err)
	}
	if s.Client, err = client.NewWithWatch(s.Config, client.Options{Scheme: s.Scheme}); err != nil {
		return err
	}
	s.Kubeconfig = filepath.Join(s.dir, "kubeconfig")
	if err := os.WriteFile(s.Kubeconfig, env.KubeConfig, 0o600); err != nil {
		return err
	}
	if err := s.addOperatorUser(ctx, opts.ShippedRBAC); err != nil {
		return fmt.Errorf("add the operator's user: %w", err)
	}
	if opts.LegacyCRDs {
		return nil
	}
	return s.Install(ctx)
}

// Stop ends the processes and removes their files. Stop the operator first.
func (s *Server) Stop() error {
	var err error
	if s.env != nil {
		err = s.env.Stop()
	}
	return errors.Join(err, s.serving.Cleanup(), os.RemoveAll(s.dir))
}

// NewNamespace creates a namespace with a fresh name, and returns the name.
func (s *Server) NewNamespace(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	err := s.Client.Create(ctx, namespace)
	return namespace.Name, err
}

// Path turns a path within the repository into an absolute one.
func Path(relative string) string {
	_, file, _, _ := goruntime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", relative)
}

// await polls until check returns nil, and otherwise returns its last error.
func await(ctx context.Context, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}
