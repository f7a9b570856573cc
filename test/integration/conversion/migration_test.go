package conversion_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/stored/audit"
	"valkey.io/valkey-operator/controllers/stored/storageversion"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func crdVersions(ctx context.Context, resource string) ([]string, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	err := server.Client.Get(ctx, client.ObjectKey{Name: resource + ".valkey.io"}, &crd)
	return crd.Status.StoredVersions, err
}

// countStored counts a resource's objects in etcd by version.
func countStored(ctx context.Context, resource string) (map[string]int, error) {
	versions, err := server.StoredVersions(ctx, resource)
	counts := map[string]int{}
	for _, version := range versions {
		counts[version]++
	}
	return counts, err
}

// logTo sends what a manager's runnables log to a buffer.
func logTo(buffer *gbytes.Buffer) func(*ctrl.Options) {
	return func(options *ctrl.Options) {
		logger := funcr.New(func(_, line string) { _, _ = fmt.Fprintln(buffer, line) }, funcr.Options{})
		options.BaseContext = func() context.Context { return log.IntoContext(context.Background(), logger) }
	}
}

func migrate(namespaces ...string) func(ctrl.Manager) error {
	return func(mgr ctrl.Manager) error {
		return storageversion.Setup(mgr, storageversion.Options{WatchNamespaces: namespaces})
	}
}

func warningReason(ctx context.Context, name string) (string, error) {
	var stored v1alpha2.ValkeyCluster
	err := server.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: name}, &stored)
	if condition := meta.FindStatusCondition(stored.Status.Conditions, v1alpha2.ConditionConfigurationWarning); condition != nil {
		return condition.Reason, err
	}
	return "", err
}

var _ = Describe("with only v1alpha1 objects in etcd", Ordered, func() {
	const nodes = 105 // more than one page
	both := []string{"v1alpha1", "v1alpha2"}
	subjects := []subject{{cluster, "client", false}, {cluster, "server", true}}
	var other string

	BeforeAll(func(ctx SpecContext) {
		startLegacyServer(ctx)
		for _, s := range subjects {
			s.apply(ctx, v1, flatSpec...)
		}
		subject{kind: cluster, name: "invalid"}.apply(ctx, v1, shards, "tls: {}")
		for i := range nodes {
			object := reference(v1, node, fmt.Sprint("n", i))
			object.Object["spec"] = map[string]any{"serverConfigHash": "abc"}
			Expect(server.Client.Create(ctx, object)).To(Succeed())
		}
		var err error
		other, err = server.NewNamespace(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(server.Kubectl(ctx, manifest(v1, cluster, "c", flatSpec...), "create", "-n", other, "-f", "-")).Error().NotTo(HaveOccurred())
		Expect(server.Install(ctx)).To(Succeed())
	})

	It("a manager syncs its cache through its own converter", func(ctx SpecContext) {
		operator := startOperator(ctx, apiserver.OperatorOptions{Setup: func(mgr ctrl.Manager) error {
			_, err := mgr.GetCache().GetInformer(ctx, &v1alpha2.ValkeyCluster{}) // now Start has to wait for it
			return err
		}})
		var clusters v1alpha2.ValkeyClusterList
		Expect(operator.Manager.GetClient().List(ctx, &clusters)).To(Succeed())
		Expect(clusters.Items).To(HaveLen(4))
		Expect(countStored(ctx, "valkeyclusters")).To(Equal(map[string]int{v1: 4}))
	})

	It("a migration of one namespace waits for the converter, and leaves storedVersions", func(ctx SpecContext) {
		logs := gbytes.NewBuffer()
		options := ctrl.Options{Scheme: server.Scheme, Metrics: metricsserver.Options{BindAddress: "0"}}
		logTo(logs)(&options)
		mgr, err := ctrl.NewManager(server.OperatorConfig, options)
		Expect(err).NotTo(HaveOccurred())
		Expect(migrate(other)(mgr)).To(Succeed())
		running, stop := context.WithCancel(ctx)
		defer stop()
		done := make(chan error, 1)
		go func() { done <- mgr.Start(running) }()

		Eventually(logs).Should(gbytes.Say("not complete"))
		startOperator(ctx, apiserver.OperatorOptions{})
		Eventually(logs.Contents).Should(MatchRegexp(`storedVersions stays.*ValkeyCluster`))
		stop()
		Eventually(done).Should(Receive(Succeed()))
		Expect(countStored(ctx, "valkeyclusters")).To(Equal(map[string]int{v1: 3, v2: 1}))
		Expect(crdVersions(ctx, "valkeyclusters")).To(Equal(both))
	})

	It("a migration that is cut off midway trims nothing", func(ctx SpecContext) {
		const allowed = 40
		var patches atomic.Int32
		logs := gbytes.NewBuffer()
		operator := startOperator(ctx, apiserver.OperatorOptions{Setup: migrate(), Manager: logTo(logs), Config: func(config *rest.Config) {
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/valkeynodes/") && patches.Add(1) > allowed {
						return nil, errors.New("cut off")
					}
					return next.RoundTrip(r)
				})
			})
		}})
		Eventually(logs).Should(gbytes.Say("cut off"))
		Eventually(crdVersions).WithArguments(ctx, "valkeyclusters").Should(Equal([]string{"v1alpha2"}), "the other kind goes on")
		Expect(operator.Stop()).To(Succeed())
		Expect(countStored(ctx, "valkeynodes")).To(Equal(map[string]int{v1: nodes - allowed, v2: allowed}))
		Expect(crdVersions(ctx, "valkeynodes")).To(Equal(both))
	})

	It("the next operator finishes it, and changes no spec", func(ctx SpecContext) {
		startOperator(ctx, apiserver.OperatorOptions{Setup: migrate()})
		Eventually(crdVersions).WithArguments(ctx, "valkeynodes").Should(Equal([]string{"v1alpha2"}))
		Expect(countStored(ctx, "valkeynodes")).To(Equal(map[string]int{v2: nodes}))
		Expect(countStored(ctx, "valkeyclusters")).To(Equal(map[string]int{v2: 4}))
		Expect(read(ctx, v1, node, "n0")).To(holding("serverConfigHash: abc"))
		for _, s := range subjects {
			Expect(s.stored(ctx)).To(holding(nestedSpec...))
			Expect(s.stored(ctx).Get("metadata.generation")).To(BeEquivalentTo(1))
			Expect(s.stored(ctx).Get("metadata.managedFields")).To(ContainElement(HaveKeyWithValue("apiVersion", v1)))
		}
	})

	It("the audit reports flat fields until the manifest has moved", func(ctx SpecContext) {
		startOperator(ctx, apiserver.OperatorOptions{Setup: audit.Setup, Manager: func(options *ctrl.Options) {
			options.Cache.DefaultTransform = cache.TransformStripManagedFields()
		}})
		Eventually(warningReason).WithArguments(ctx, "invalid").Should(Equal("CertificateMissing"))
		for _, s := range subjects {
			Eventually(warningReason).WithArguments(ctx, s.name).Should(Equal("LegacyFields"))
			s.apply(ctx, v2, nestedSpec...)
			Eventually(warningReason).WithArguments(ctx, s.name).Should(BeEmpty())
			Expect(s.stored(ctx)).To(holding(nestedSpec...))
		}
	})
})
