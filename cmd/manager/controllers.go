package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"valkey.io/valkey-operator/certs"
	"valkey.io/valkey-operator/controllers"
	"valkey.io/valkey-operator/controllers/stored/audit"
	"valkey.io/valkey-operator/controllers/stored/storageversion"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=system,roleName=manager-local-role,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:groups="",namespace=system,roleName=manager-local-role,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

const (
	leaseName = "valkey-operator-leader"
	// stopTimeout and the shutdown delay together fit in the pod's grace period.
	stopTimeout = 20 * time.Second
)

// runControllers runs the controllers, the probes and the metrics until ctx ends.
func runControllers(ctx context.Context, config *rest.Config, scheme *runtime.Scheme, opts *options, self identity, ready healthz.Checker) error {
	metrics, err := metricsOptions(ctx, opts)
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                        scheme,
		Cache:                         controllers.CacheOptions(opts.watchNamespaces),
		Metrics:                       metrics,
		HealthProbeBindAddress:        opts.probeAddress,
		PprofBindAddress:              opts.pprofAddress,
		LeaderElection:                opts.leaderElect,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       self.namespace,
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       new(stopTimeout),
	})
	if err != nil {
		return fmt.Errorf("create the controller manager: %w", err)
	}
	err = errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		// Nothing else may gate readiness: caches cannot sync until the Service has a ready converter.
		mgr.AddReadyzCheck("webhook", ready),
		controllers.Setup(mgr, controllers.Options{AgentImage: self.agentImage, AgentImageVolume: opts.agentImageVolume, Namespace: self.namespace, WatchNamespaces: opts.watchNamespaces}),
		audit.Setup(mgr),
		storageversion.Setup(mgr, storageversion.Options{WatchNamespaces: opts.watchNamespaces}),
	)
	if err != nil {
		return fmt.Errorf("set up the controllers: %w", err)
	}
	return mgr.Start(ctx)
}

func metricsOptions(ctx context.Context, opts *options) (metricsserver.Options, error) {
	metrics := metricsserver.Options{BindAddress: opts.metricsAddress, SecureServing: opts.metricsSecure}
	if !opts.metricsSecure {
		return metrics, nil
	}
	var source certs.Source
	if opts.metricsCert.dir != "" {
		var err error
		if source, err = certs.NewFiles(ctx, opts.metricsCert.certFile(), opts.metricsCert.keyFile()); err != nil {
			return metrics, fmt.Errorf("--metrics-cert-path: %w", err)
		}
		go source.Run(ctx)
	}
	metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	metrics.TLSOpts = opts.tlsOptions(source)
	return metrics, nil
}
