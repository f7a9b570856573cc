package admission_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

func numbered(count int, format string) []string {
	words := make([]string, count)
	for i := range words {
		words[i] = fmt.Sprintf(format, i)
	}
	return words
}

var _ = DescribeTable("input that would do harm is refused in a short answer", func(ctx SpecContext, kinds []string, spec, says string) {
	for _, kind := range kinds {
		for _, version := range versions {
			if kind == v1alpha2.KindValkey && version == "v1alpha1" {
				continue
			}
			object := fields(fmt.Sprintf("{apiVersion: valkey.io/%s, kind: %s, metadata: {name: c}, spec: {%s}}", version, kind, spec))
			if kind == v1alpha2.KindValkeyCluster {
				object["spec"].(map[string]any)["shards"] = 1
			}
			output, err := server.Kubectl(ctx, toJSON(object), "create", "--dry-run=server", "-n", "default", "-f", "-")
			Expect(err).To(HaveOccurred())
			Expect(output.Stderr).To(ContainSubstring(says))
			Expect(len(output.Stderr)).To(BeNumerically("<", 8<<10))
		}
	}
},
	Entry("40,000 key patterns", []string{v1alpha2.KindValkeyCluster, v1alpha2.KindValkey},
		"users: [{name: app, keys: {readWrite: ["+strings.Join(numbered(40000, "k%d"), ", ")+"]}}]", `spec.users[0]: asks for 40001 rules for the user "app"`),
	Entry("a variable of 200 kB", []string{v1alpha2.KindValkeyCluster, v1alpha2.KindValkey, v1alpha2.KindValkeyNode},
		"containers: [{name: server, env: [{name: A, value: "+strings.Repeat("x", 200000)+"}]}]", "spec.containers[0].env[0]: comes to 200002 bytes"),
	Entry("5,000 faults", []string{v1alpha2.KindValkeyNode},
		"podLabels: {"+strings.Join(numbered(5000, "a %d: b"), ", ")+"}", "and 4975 more"),
)

// largestValkey is near every limit on size at once, in the forms that grow most in managedFields and in valkey.conf.
func largestValkey(namespace string) *v1alpha2.Valkey {
	valkey := &v1alpha2.Valkey{ObjectMeta: metav1.ObjectMeta{
		Name: "largest", Namespace: namespace, Annotations: map[string]string{"note": strings.Repeat("x", 250<<10), v1alpha2.AnnotationRestart: strings.Repeat("x", 1<<10)},
	}}
	spec := &valkey.Spec
	spec.Image, spec.PodLabels = "example.com/custom", map[string]string{}
	spec.Config = v1alpha2.Config{"loadmodule": v1alpha2.ConfigString("/m.so" + strings.Repeat(" a", 127<<9))}
	sidecar := corev1.Container{Name: "sidecar", Image: "a"}
	for _, name := range numbered(2000, "V%d") {
		sidecar.Env = append(sidecar.Env, corev1.EnvVar{Name: name})
	}
	spec.Containers = []corev1.Container{sidecar}
	for _, key := range numbered(17500, "l%05d") {
		spec.PodLabels[key] = ""
	}
	for _, name := range numbered(1000, "u%03d") {
		spec.Users = append(spec.Users, v1alpha2.User{Name: name, Keys: &v1alpha2.KeyPatterns{ReadOnly: numbered(19, "key:%03d")}})
	}
	return valkey
}

var _ = It("stores an object near every limit on size, its status, and all that it renders", func(ctx SpecContext) {
	valkey := largestValkey(newNamespace(ctx))
	Expect(server.Client.Create(ctx, valkey)).To(Succeed())
	Expect(len(toJSON(valkey.Spec))).To(BeNumerically(">", 630<<10))
	node := render.MemberNode(valkey, render.Member{})
	acl, err := render.UsersACL(valkey.Spec.Users, nil)
	Expect(err).NotTo(HaveOccurred())
	objects, err := nodeObjects(node)
	Expect(err).NotTo(HaveOccurred())
	users := render.InternalSecret(valkey, render.ACLSecretName(valkey.Name), map[string][]byte{agent.ACLFile: []byte(acl.File())})
	for _, object := range append(objects, users, node) {
		// A dry run never reaches etcd, which is what limits the size.
		Expect(server.Client.Create(ctx, object)).To(Succeed(), "%T", object)
		DeferCleanup(func(ctx SpecContext) error { return server.Client.Delete(ctx, object) })
	}
	DeferCleanup(func(ctx SpecContext) error { return server.Client.Delete(ctx, valkey) })

	// The API server makes room by dropping managedFields, but not for an apply, which is how the operator writes a status.
	for kind, object := range map[string]client.Object{v1alpha2.KindValkey: valkey, v1alpha2.KindValkeyNode: node} {
		Expect(object.GetManagedFields()).NotTo(BeEmpty())
		status := &unstructured.Unstructured{Object: fields(fmt.Sprintf(`{apiVersion: valkey.io/v1alpha2, kind: %s, metadata: {name: %s, namespace: %s},
			status: {conditions: [{type: Test, status: "True", reason: Test, lastTransitionTime: "2026-01-01T00:00:00Z", message: %s}]}}`,
			kind, object.GetName(), object.GetNamespace(), strings.Repeat("x", 32<<10)))}
		Expect(server.Client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(status), client.FieldOwner("test"))).To(Succeed(), kind)
	}
})
