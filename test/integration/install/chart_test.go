package install_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	operatorChart  = root + "/config/charts/valkey-operator"
	resourcesChart = root + "/config/charts/valkey-resources"
)

// kubeCache keeps kubectl and Helm out of the user's own.
var kubeCache string

var _ = BeforeSuite(func() { kubeCache = GinkgoT().TempDir() })

// run returns what a program printed. Its error holds the standard error.
func run(ctx context.Context, stdin, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	command.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HELM_") }),
		"KUBECONFIG="+os.DevNull, "KUBECACHEDIR="+kubeCache)
	output, err := command.Output()
	if err != nil {
		return string(output), fmt.Errorf("%s: %w: %s", program, err, stderr.String())
	}
	return string(output), nil
}

func template(ctx context.Context, release, chart, values string, flags ...string) string {
	GinkgoHelper()
	manifests, err := run(ctx, values, "helm", append([]string{"template", release, chart, "--values=-"}, flags...)...)
	Expect(err).NotTo(HaveOccurred())
	return manifests
}

// objects indexes manifests by KIND/NAMESPACE/NAME.
func objects(manifests string) map[string]*unstructured.Unstructured {
	GinkgoHelper()
	all := map[string]*unstructured.Unstructured{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return all
		}
		Expect(err).NotTo(HaveOccurred())
		if object.Object != nil {
			key := object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()
			Expect(all[key]).To(BeNil(), "%s is rendered twice", key)
			all[key] = object
		}
	}
}

// at follows map keys and list indices.
func at(value any, path ...any) any {
	for _, step := range path {
		if key, ok := step.(string); ok {
			value = value.(map[string]any)[key]
		} else {
			value = value.([]any)[step.(int)]
		}
	}
	return value
}

func managerOf(deployment *unstructured.Unstructured) map[string]any {
	return at(deployment.Object, "spec", "template", "spec", "containers", 0).(map[string]any)
}

func readFile(path string) string {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join(root, path))
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

var _ = Describe("the operator's chart", func() {
	const deployment = "Deployment/default/valkey-operator-controller-manager"

	DescribeTable("renders what kustomize does", func(ctx context.Context, base string, flags ...string) {
		want := objects(kustomize(ctx, filepath.Join(root, "config", base)))
		delete(want, "Namespace//valkey-operator-system")
		got := objects(template(ctx, "valkey-operator", operatorChart, "", append(flags, "--namespace=valkey-operator-system")...))
		Expect(slices.Sorted(maps.Keys(got))).To(Equal(slices.Sorted(maps.Keys(want))))

		for key, object := range got {
			for label, value := range want[key].GetLabels() {
				Expect(object.GetLabels()).To(HaveKeyWithValue(label, value), key)
			}
			if object.GetKind() == "Deployment" {
				// The chart adds labels, and spells out defaults.
				Expect(managerOf(object)["args"]).To(ContainElements(managerOf(want[key])["args"]))
				managerOf(object)["args"] = managerOf(want[key])["args"]
				delete(managerOf(object), "imagePullPolicy")
				at(object.Object, "spec", "template").(map[string]any)["metadata"] = at(want[key].Object, "spec", "template", "metadata")
			}
			object.Object["metadata"] = want[key].Object["metadata"]
			Expect(object.Object).To(BeComparableTo(want[key].Object), key)
		}
	},
		Entry("where cert-manager is", "default", "--api-versions=cert-manager.io/v1"),
		Entry("where it is not", "self-managed"),
	)

	It("renders the same with Helm 3", func(ctx context.Context) {
		old, err := run(ctx, everything, "helm-3", "template", "x", operatorChart, "--values=-")
		Expect(err).NotTo(HaveOccurred())
		Expect(objects(old)).To(BeComparableTo(objects(template(ctx, "x", operatorChart, everything))))
	})

	DescribeTable("leaves caBundle to whoever injects it", func(ctx context.Context, mode string) {
		Expect(strings.Count(template(ctx, "x", operatorChart, "webhook: {certMode: "+mode+"}"), "caBundle:")).To(BeZero())
	}, Entry(nil, "cert-manager"), Entry(nil, "self-managed"))

	It("mounts a given certificate, and gives its CA to every caller", func(ctx context.Context) {
		manifests := template(ctx, "valkey-operator", operatorChart, `webhook: {certMode: files, secretName: mine, caBundle: "-----BEGIN CERTIFICATE-----"}`)
		callers := strings.Count(manifests, "clientConfig:")
		Expect(callers).To(BeNumerically(">=", 4))
		Expect(strings.Count(manifests, "caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t")).To(Equal(callers))
		workload := objects(manifests)[deployment]
		Expect(at(workload.Object, "spec", "template", "spec", "volumes", 0, "secret", "secretName")).To(Equal("mine"))
		Expect(managerOf(workload)["args"]).To(ContainElement(fmt.Sprint("--webhook-cert-path=", at(managerOf(workload), "volumeMounts", 0, "mountPath"))))
	})

	It("prefers a digest to a tag", func(ctx context.Context) {
		digest := "sha256:" + strings.Repeat("0", 64)
		got := objects(template(ctx, "valkey-operator", operatorChart, "image: {repository: 'example.com:5000/mine', tag: v1, digest: '"+digest+"'}"))
		Expect(managerOf(got[deployment])["image"]).To(Equal("example.com:5000/mine@" + digest))
	})

	It("ships the alert rules and the dashboard as they are", func(ctx context.Context) {
		got := objects(template(ctx, "valkey-operator", operatorChart, everything))
		var rules map[string]any
		Expect(yaml.NewYAMLToJSONDecoder(strings.NewReader(readFile("config/monitoring/alerts.yaml"))).Decode(&rules)).To(Succeed())
		Expect(got["PrometheusRule/default/valkey-operator-alerts"].Object["spec"]).To(BeComparableTo(rules))
		Expect(at(got["ConfigMap/default/valkey-operator-dashboard"].Object, "data", "valkey-operator.json")).
			To(MatchJSON(readFile("config/monitoring/dashboard.json")))
	})

	It("gives users every kind and subresource, and no write to status", func(ctx context.Context) {
		got := objects(template(ctx, "valkey-operator", operatorChart, ""))
		var readable, writable []any
		for _, crd := range got {
			if crd.GetKind() != "CustomResourceDefinition" {
				continue
			}
			plural := at(crd.Object, "spec", "names", "plural").(string)
			readable, writable = append(readable, plural), append(writable, plural)
			for subresource := range at(crd.Object, "spec", "versions", 0, "subresources").(map[string]any) {
				if readable = append(readable, plural+"/"+subresource); subresource != "status" {
					writable = append(writable, plural+"/"+subresource)
				}
			}
		}
		resources := func(role string) (all []any) {
			for _, rule := range got["ClusterRole//valkey-operator-"+role].Object["rules"].([]any) {
				all = append(all, at(rule, "resources").([]any)...)
			}
			return all
		}
		Expect(resources("viewer")).To(ConsistOf(readable))
		Expect(resources("editor")).To(ConsistOf(writable))
		Expect(strings.Count(template(ctx, "x", operatorChart, "rbac: {aggregate: false}"), "aggregate-to")).To(BeZero())
	})
})

var _ = Describe("the resources chart", func() {
	DescribeTable("passes a spec on as it is", func(ctx context.Context, values, kind, spec string) {
		got := objects(template(ctx, "mine", resourcesChart, values))
		Expect(got).To(And(HaveLen(1), HaveKey(kind+"/default/mine")))
		Expect(got[kind+"/default/mine"].Object["spec"]).To(Equal(objects("spec: " + spec)["//"].Object["spec"]))
	},
		Entry("no values", "", "ValkeyCluster", "{shards: 3, replicas: 1}"),
		Entry("no default is merged in", "cluster: {spec: {shards: 1}}", "ValkeyCluster", "{shards: 1}"),
		Entry("an empty Valkey", "valkey: {spec: {}}", "Valkey", "{}"),
		Entry("false, zero, empty, large and template-like values",
			`valkey: {spec: {replicas: 0, paused: false, podSecurityContext: {}, config: {maxmemory: 8589934592, a: "yes", b: "{{ .Release.Name }}"}}}`, "Valkey",
			`{replicas: 0, paused: false, podSecurityContext: {}, config: {maxmemory: 8589934592, a: "yes", b: "{{ .Release.Name }}"}}`),
	)

	It("sets the name, labels and annotations", func(ctx context.Context) {
		got := objects(template(ctx, "mine", resourcesChart, `{name: other, cluster: {labels: {team: "1"}, annotations: {note: "true"}}}`))
		Expect(got["ValkeyCluster/default/other"].GetLabels()).To(HaveKeyWithValue("team", "1"))
		Expect(got["ValkeyCluster/default/other"].GetAnnotations()).To(Equal(map[string]string{"note": "true"}))
	})

	It("has every example in the GitHub workflow", func() {
		files, err := filepath.Glob(resourcesChart + "/examples/*.yaml")
		Expect(err).NotTo(HaveOccurred())
		for i, file := range files {
			files[i] = strings.TrimSuffix(filepath.Base(file), ".yaml")
		}
		workflow := objects(readFile(".github/workflows/e2e.yaml"))["//"].Object
		Expect(at(workflow, "jobs", "kind", "strategy", "matrix", "values")).To(ConsistOf(files))
	})
})

var _ = DescribeTable("bad values are refused by name", func(ctx context.Context, chart, values, text string) {
	_, err := run(ctx, values, "helm", "template", "x", chart, "--values=-")
	Expect(err).To(MatchError(ContainSubstring(text)))
},
	Entry(nil, operatorChart, "replicaCount: 3", "replicaCount"),
	Entry(nil, operatorChart, "watchNamespaces: a", "watchNamespaces"),
	Entry(nil, operatorChart, "watchNamespaces: [Not_A_Name]", "watchNamespaces"),
	Entry(nil, operatorChart, "image: {repository: 'example.com/mine:v1'}", "repository"),
	Entry(nil, operatorChart, "image: {tag: 1.10}", "tag"),
	Entry(nil, operatorChart, "webhook: {certMode: none}", "certMode"),
	Entry(nil, operatorChart, "webhook: {certMode: files, secretName: mine}", "needs both webhook.secretName and webhook.caBundle"),
	Entry(nil, operatorChart, "webhook: {secretName: mine}", "only with webhook.certMode=files"),
	Entry(nil, operatorChart, "{metrics: {enabled: false}, monitoring: {serviceMonitor: {enabled: true}}}", "needs metrics.enabled=true"),
	Entry(nil, resourcesChart, "cluster: {shards: 3}", "shards"),
	Entry(nil, resourcesChart, "{cluster: {spec: {shards: 1}}, valkey: {spec: {}}}", "cluster.spec and valkey.spec are both set"),
	Entry(nil, resourcesChart, "{valkey: {spec: {}}, cluster: {annotations: {helm.sh/resource-policy: keep}}}", "cluster.annotations is set, but this release holds no ValkeyCluster"),
	Entry(nil, resourcesChart, "valkey: {labels: {team: a}}", "valkey.labels is set, but this release holds no Valkey"),
)
