// Command cmd runs cert-manager against the cluster that KUBECONFIG names.
package main

import (
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"valkey.io/valkey-operator/test/certmanager"
)

func main() {
	kubeconfig := os.Getenv("KUBECONFIG")
	if kubeconfig == "" {
		fmt.Fprintln(os.Stderr, "set KUBECONFIG to the kubeconfig file of a test cluster")
		os.Exit(2)
	}
	log.SetLogger(zap.New())
	if err := certmanager.Run(signals.SetupSignalHandler(), kubeconfig); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
