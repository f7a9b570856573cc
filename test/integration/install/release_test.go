package install_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// everything turns on each optional part of the operator's chart.
const everything = `
watchNamespaces: [one, "2"]
commonLabels: {team: "7"}
imagePullSecrets: [{name: pull}]
serviceAccount: {annotations: {note: "true"}}
webhook: {certMode: cert-manager}
metrics: {secretName: metrics}
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  podMonitor: {enabled: true}
  prometheusRule: {enabled: true}
  dashboard: {enabled: true}
networkPolicy:
  enabled: true
  webhookFrom: [{ipBlock: {cidr: 10.0.0.0/8}}]
  metricsFrom: [{namespaceSelector: {}}]
  egress: [{ports: [{port: 6379}]}]
extraArgs: [--enable-http2]
extraEnv: [{name: GOMEMLIMIT, value: 400MiB}]
podLabels: {tier: "1"}
podAnnotations: {note: "yes"}
priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}]
`

var _ = Describe("a release of the operator's chart, on an API server", Ordered, ContinueOnFailure, func() {
	var kubeconfig string
	try := func(ctx context.Context, stdin, program string, args ...string) (string, error) {
		return run(ctx, stdin, program, append(args, "--kubeconfig="+kubeconfig)...)
	}
	must := func(ctx context.Context, stdin, program string, args ...string) string {
		GinkgoHelper()
		output, err := try(ctx, stdin, program, args...)
		Expect(err).NotTo(HaveOccurred())
		return strings.TrimSpace(output)
	}
	kubectl := func(ctx context.Context, args ...string) string {
		GinkgoHelper()
		return must(ctx, "", "kubectl", args...)
	}

	BeforeAll(func(ctx context.Context) {
		env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: 2 * time.Minute}
		_, err := env.Start()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(env.Stop)
		kubeconfig = filepath.Join(GinkgoT().TempDir(), "admin")
		Expect(os.WriteFile(kubeconfig, env.KubeConfig, 0o600)).To(Succeed())
		for _, namespace := range []string{"007", "one", "2"} {
			kubectl(ctx, "create", "namespace", namespace)
		}
		kubectl(ctx, "label", "namespace", "007", "pod-security.kubernetes.io/warn=restricted")
	})

	DescribeTable("is valid and refers to its own objects", func(ctx context.Context, release string) {
		manifests := template(ctx, release, operatorChart, everything, "--namespace=007", "--set",
			"monitoring.serviceMonitor.enabled=false,monitoring.podMonitor.enabled=false,monitoring.prometheusRule.enabled=false")
		// Client-side, as Argo CD applies by default: each CRD must fit into its last-applied annotation.
		must(ctx, manifests, "kubectl", "apply", "--dry-run=server", "--warnings-as-errors", "-f", "-")

		all := objects(manifests)
		var service, configuration string
		var args any
		for key, object := range all {
			var callers []any
			switch object.GetKind() {
			case "CustomResourceDefinition":
				if conversion := at(object.Object, "spec", "conversion"); conversion != nil {
					callers = []any{at(conversion, "webhook")}
				}
			case "ValidatingWebhookConfiguration":
				configuration, callers = object.GetName(), object.Object["webhooks"].([]any)
			case "Deployment":
				args = managerOf(object)["args"]
			case "RoleBinding", "ClusterRoleBinding":
				Expect(all["ServiceAccount/007/"+at(object.Object, "subjects", 0, "name").(string)]).NotTo(BeNil(), key)
				role := at(object.Object, "roleRef", "kind").(string) + "/" + object.GetNamespace() + "/" + at(object.Object, "roleRef", "name").(string)
				Expect(all[role]).NotTo(BeNil(), key)
			}
			for _, caller := range callers {
				service = at(caller, "clientConfig", "service", "name").(string)
				Expect(all["Service/"+at(caller, "clientConfig", "service", "namespace").(string)+"/"+service]).NotTo(BeNil(), key)
			}
		}
		Expect(args).To(ContainElements("--webhook-service-name="+service, "--webhook-configuration-name="+configuration))
	},
		Entry("with a short name", "a"),
		Entry("with a name that no Service could have", "1.2"),
		Entry("with the longest name", strings.Repeat("long-", 10)+"one"),
	)

	It("gives an operator with watched namespaces no namespaced right elsewhere", func(ctx context.Context) {
		must(ctx, "", "helm", "install", "mine", operatorChart, "--namespace=007", "--set=watchNamespaces={one}")
		DeferCleanup(func(ctx context.Context) { must(ctx, "", "helm", "uninstall", "mine", "--namespace=007") })
		may := func(args ...string) string {
			answer, _ := try(ctx, "", "kubectl", append([]string{"auth", "can-i", "--as=system:serviceaccount:007:mine-valkey-operator-controller-manager"}, args...)...)
			return strings.TrimSpace(answer)
		}
		Eventually(may).WithArguments("list", "secrets", "--namespace=one").Should(Equal("yes"))
		Expect(may("list", "secrets", "--namespace=2")).To(Equal("no"))
		Expect(may("patch", "validatingwebhookconfigurations/mine-valkey-operator-validating-webhook-configuration")).To(Equal("yes"))
		Expect(may("patch", "validatingwebhookconfigurations/another")).To(Equal("no"))

		// The chart lists the cluster-scoped resources by hand, so a new rule could land on the wrong side.
		clusterScoped := strings.Fields(kubectl(ctx, "api-resources", "--namespaced=false", "-o", "name"))
		for i, name := range clusterScoped {
			clusterScoped[i], _, _ = strings.Cut(name, ".")
		}
		resources := func(role string) []string {
			return strings.Fields(kubectl(ctx, "get", role, "--namespace=one", "-o", "jsonpath={.rules[*].resources[*]}"))
		}
		Expect(resources("clusterrole/mine-valkey-operator-manager-role")).To(HaveEach(BeElementOf(clusterScoped)))
		Expect(resources("role/mine-valkey-operator-watch-role")).To(HaveEach(Not(BeElementOf(clusterScoped))))
	})

	DescribeTable("takes over upstream's CRDs only when told to, and leaves them at uninstall", func(ctx context.Context, helm string, flags ...string) {
		const crd = "crd/valkeyclusters.valkey.io"
		kubectl(ctx, "delete", "crds", "--all")
		kubectl(ctx, "apply", "-f", filepath.Join(root, "test/fixtures/legacy-crds"))
		uid := kubectl(ctx, "get", crd, "-o", "jsonpath={.metadata.uid}")

		install := []string{"upgrade", "--install", "valkey-operator", operatorChart, "--namespace=007"}
		_, err := try(ctx, "", helm, install...)
		Expect(err).To(MatchError(ContainSubstring("invalid ownership metadata")))
		must(ctx, "", helm, append(install, flags...)...)
		must(ctx, "", helm, "uninstall", "valkey-operator", "--namespace=007")
		Expect(kubectl(ctx, "get", crd, "-o", "jsonpath={.metadata.uid} {.spec.versions[*].name} {.spec.conversion.webhook.clientConfig.service.namespace}")).
			To(Equal(uid + " v1alpha1 v1alpha2 007"))
	},
		Entry("with Helm 4", "helm", "--take-ownership", "--force-conflicts"),
		Entry("with Helm 3", "helm-3", "--take-ownership"),
	)
})
