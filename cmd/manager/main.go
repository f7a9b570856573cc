// Command manager is the Valkey operator: its webhooks and its controllers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers"
)

// version is stamped by the linker.
var version = "dev"

// gcPercent is well below Go's default: the operator mostly idles, and its peak is what its limit must hold.
const gcPercent = 30

func main() {
	opts, err := parseFlags(flag.CommandLine, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(2)
	}
	if opts.printVersion {
		fmt.Printf("valkey-operator %s (%s %s/%s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&opts.logging)))
	klog.SetLogger(ctrl.Log)
	if err := run(ctrl.SetupSignalHandler(), opts); err != nil {
		ctrl.Log.Error(err, "Exiting")
		os.Exit(1)
	}
}

// run serves the webhooks for longer than it runs the controllers, at both ends:
// the controllers' first list needs the converter, and their last writes need admission.
func run(stop context.Context, opts *options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("find the cluster: %w", err)
	}
	scheme := k8sruntime.NewScheme()
	kinds := k8sruntime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, cmapi.AddToScheme, v1alpha2.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	direct, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	if err != nil {
		return fmt.Errorf("connect to the cluster: %w", err)
	}
	self, err := discoverIdentity(stop, direct, opts)
	if err != nil {
		return err
	}
	ctrl.Log.Info("Starting", "version", version, "namespace", self.namespace, "username", self.username,
		"agentImage", self.agentImage, "webhookCertMode", opts.webhookCertMode)
	// The webhooks outlast the manager's cache. Theirs starts a watch only when it is first read.
	names, err := cache.New(config, cache.Options{
		Scheme: scheme, DefaultNamespaces: controllers.CacheOptions(opts.watchNamespaces).DefaultNamespaces, DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return err
	}
	server, err := newWebhookServer(stop, direct, names, opts, self)
	if err != nil {
		return err
	}

	serving, stopServing := context.WithCancel(context.WithoutCancel(stop))
	defer stopServing()
	group, working := errgroup.WithContext(stop)
	group.Go(func() error { return names.Start(serving) })
	group.Go(func() error { return server.run(serving) })
	group.Go(func() error {
		defer stopServing()
		context.AfterFunc(stop, server.drain)
		err := runControllers(working, config, scheme, opts, self, server.StartedChecker())
		if stop.Err() == nil || (err != nil && !errors.Is(err, context.Canceled)) {
			// A controller may still be running without the lease, so leave at once.
			return err
		}
		// API servers keep calling this pod until they learn that it has left the Service.
		ctrl.Log.Info("Controllers stopped; serving webhooks a little longer", "delay", opts.shutdownDelay.String())
		time.Sleep(opts.shutdownDelay)
		return nil
	})
	return group.Wait()
}
