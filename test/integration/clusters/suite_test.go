package clusters_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"valkey.io/valkey-operator/controllers"
	"valkey.io/valkey-operator/controllers/stored/audit"
	"valkey.io/valkey-operator/controllers/stored/storageversion"
	"valkey.io/valkey-operator/test/integration/apiserver"
	"valkey.io/valkey-operator/test/integration/podrunner"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

const (
	agentImage = "example.com/valkey-operator:1"
	// quiet is how long a spec watches for something that must not happen. It spans two rounds of the background observer.
	quiet = 2500 * time.Millisecond
)

var (
	server      *apiserver.Server
	runner      *podrunner.Runner
	operator    *apiserver.Operator
	operatorLog loopback.Log
	// unchecked writes as people could before the webhooks existed.
	unchecked client.Client
)

func TestClusters(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(quiet)
	SetDefaultConsistentlyPollingInterval(250 * time.Millisecond)
	RunSpecs(t, "Clusters")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	ctrl.SetLogger(zap.New(zap.WriteTo(io.MultiWriter(GinkgoWriter, &operatorLog)), zap.ConsoleEncoder()))
	var err error
	server, err = apiserver.Start(ctx, apiserver.Options{
		LegacyCRDs: true, ShippedRBAC: true, AddToScheme: []func(*runtime.Scheme) error{certmanagerv1.AddToScheme},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)

	storeLegacyCluster(ctx)
	By("starting the operator before the CRDs serve v1alpha2, as a failure there would stop the webhooks too")
	installed := make(chan error, 1)
	go func() {
		defer GinkgoRecover()
		Eventually(operatorLog.String).Should(ContainSubstring("it should be installed before calling Start"))
		installed <- server.Install(ctx)
	}()
	startOperator(ctx, agentImage)
	DeferCleanup(func() error { return operator.Stop() })
	Expect(<-installed).To(Succeed())
	Eventually(operatorLog.String).Should(MatchRegexp(`Starting workers.*"controller": "valkeycluster"`))
	exemptUncheckedUser(ctx)

	watchContract(ctx)
	runner, err = podrunner.Start(ctx, server.Config, server.Scheme)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(runner.Stop)
})

func startOperator(ctx context.Context, image string) {
	GinkgoHelper()
	started, err := server.StartOperator(ctx, apiserver.OperatorOptions{
		Manager: func(options *ctrl.Options) { options.Cache = controllers.CacheOptions(nil) },
		Setup: func(mgr ctrl.Manager) error {
			return errors.Join(controllers.Setup(mgr, controllers.Options{AgentImage: image}), audit.Setup(mgr), storageversion.Setup(mgr, storageversion.Options{}))
		},
	})
	Expect(err).NotTo(HaveOccurred())
	operator = started
}

// withOperatorStopped runs work between two lives of the operator.
func withOperatorStopped(ctx context.Context, nextImage string, work func()) {
	GinkgoHelper()
	Expect(operator.Stop()).To(Succeed())
	defer startOperator(ctx, nextImage)
	work()
}

func exemptUncheckedUser(ctx context.Context) {
	var configurations admissionv1.ValidatingWebhookConfigurationList
	Expect(server.Client.List(ctx, &configurations)).To(Succeed())
	configuration := &configurations.Items[0]
	for i := range configuration.Webhooks {
		hook := &configuration.Webhooks[i]
		hook.MatchConditions = append(hook.MatchConditions, admissionv1.MatchCondition{Name: "checked", Expression: `request.userInfo.username != "unchecked"`})
	}
	Expect(server.Client.Update(ctx, configuration)).To(Succeed())

	config := rest.CopyConfig(server.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "unchecked", Groups: []string{"system:masters"}}
	var err error
	unchecked, err = client.New(config, client.Options{Scheme: server.Scheme})
	Expect(err).NotTo(HaveOccurred())
	Eventually(func() error {
		return unchecked.Create(ctx, site("default").manifest("ValkeyNode", "probe", `spec: {terminationGracePeriodSeconds: 1}`), client.DryRunAll)
	}).Should(Succeed())
}
