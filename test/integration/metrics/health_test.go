package metrics_test

import (
	"context"
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/manifests"
)

// verdict is how the two kinds of tool judge an object.
type verdict struct {
	Kstatus kstatus.Status
	Argo    string
}

var (
	progressing = verdict{kstatus.InProgressStatus, "Progressing"}
	suspended   = verdict{kstatus.InProgressStatus, "Suspended"}
	degraded    = verdict{kstatus.InProgressStatus, "Degraded"}
	healthy     = verdict{kstatus.CurrentStatus, "Healthy"}
	failed      = verdict{kstatus.FailedStatus, "Degraded"}
)

func (o object) verdict() verdict {
	GinkgoHelper()
	result, err := kstatus.Compute(o.Unstructured)
	Expect(err).NotTo(HaveOccurred())
	health, _ := o.argoHealth()
	return verdict{result.Status, health}
}

// argoHealth runs the script of docs/guides/gitops.md, with no more of Lua than its base functions.
func (o object) argoHealth() (health, message string) {
	GinkgoHelper()
	blocks, err := manifests.Blocks(readFile("docs/guides/gitops.md"))
	Expect(err).NotTo(HaveOccurred())
	var config struct{ Data map[string]string }
	for _, block := range blocks {
		if block.Section == "Argo CD" && block.Language == "yaml" {
			Expect(yaml.UnmarshalStrict([]byte(block.Text), &config)).To(Succeed())
		}
	}
	key := "resource.customizations.health.valkey.io_" + o.GetKind()
	Expect(config.Data).To(HaveKey(key))

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, o.Object))
	Expect(state.DoString(config.Data[key])).To(Succeed())
	result := state.CheckTable(-1)
	return result.RawGetString("status").String(), result.RawGetString("message").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		Expect(value).To(BeNil())
		return lua.LNil
	}
	return table
}

// kubectlWait runs the command of docs/guides/gitops.md.
func (o object) kubectlWait(ctx context.Context, timeout string) error {
	_, err := server.Kubectl(ctx, "", "wait", "-n", o.GetNamespace(), "--for=condition=Ready", strings.ToLower(o.GetKind())+"/db", "--timeout="+timeout)
	return err
}

// replay returns every version of the object from an earlier one to the present one.
func (o object) replay(ctx context.Context, since string) (versions []object) {
	GinkgoHelper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(o.GetKind() + "List"))
	changes, err := server.Client.Watch(ctx, list, &client.ListOptions{Namespace: o.GetNamespace(), Raw: &metav1.ListOptions{ResourceVersion: since}})
	Expect(err).NotTo(HaveOccurred())
	defer changes.Stop()
	for since != o.GetResourceVersion() {
		var change watch.Event
		Eventually(changes.ResultChan()).WithPolling(time.Millisecond).Should(Receive(&change))
		Expect(change.Type).To(Equal(watch.Modified))
		versions = append(versions, object{change.Object.(*unstructured.Unstructured)})
		since = versions[len(versions)-1].GetResourceVersion()
	}
	return versions
}

// lifeCycle is a kind, and what takes it through the states.
type lifeCycle struct {
	kind, spec string
	// needsSecret is a spec that needs the Secret "late", and secret that Secret's content.
	needsSecret string
	secret      map[string]string
	whenLacking verdict
	// occupied is something that the kind needs, to be given to another owner.
	occupied client.Object
}

const userWithLateSecret = "{users: [{name: app, passwordSecret: {name: late}}]}"

var _ = DescribeTableSubtree("kstatus, Argo CD and kubectl wait", func(c lifeCycle) {
	It("follow it from new to Ready, and through a change and a fault", func(ctx SpecContext) {
		o := create(ctx, c.kind, newNamespace(ctx), c.spec)
		created := o.GetResourceVersion()
		Expect(o.verdict()).To(Equal(progressing))
		o.awaitReady(ctx, "True")
		Expect(o.verdict()).To(Equal(healthy))

		By("a change, which the old Ready condition does not cover")
		o.patch(ctx, "spec: {config: {timeout: 60}}")
		Expect(o.verdict()).To(Equal(progressing))
		Expect(o.kubectlWait(ctx, "90s")).To(Succeed())
		Expect(server.Client.Get(ctx, client.ObjectKeyFromObject(o), o.Unstructured)).To(Succeed())
		Expect(o.verdict()).To(Equal(healthy))

		By("a fault")
		o.patch(ctx, "spec: "+c.needsSecret)
		o.awaitReady(ctx, "False", v1alpha2.ReasonSecretMissing)
		Expect(o.verdict()).To(Equal(c.whenLacking))
		_, message := o.argoHealth()
		Expect(message).To(ContainSubstring("late"))
		Expect(o.kubectlWait(ctx, "0")).To(MatchError(ContainSubstring("condition not met")))
		o.expectValues(map[string]float64{`condition condition="Ready"`: 0, `condition condition="Stalled"`: 0, `reason_info reason="SecretMissing"`: 1})

		By("its repair")
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: "late"}, StringData: c.secret}
		Expect(server.Client.Create(ctx, secret)).To(Succeed())
		o.awaitReady(ctx, "True")
		Expect(o.verdict()).To(Equal(healthy))

		By("every version on the way")
		for _, version := range o.replay(ctx, created) {
			if version.holds(v1alpha2.ConditionReady, "True") {
				Expect(version.verdict()).To(Equal(healthy), "%v", version.Object["status"])
			} else {
				Expect(version.verdict()).To(BeElementOf(progressing, degraded), "%v", version.Object["status"])
			}
		}
	})

	It("fail it while it is stalled, until its spec changes", func(ctx SpecContext) {
		namespace := newNamespace(ctx)
		owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "someone-else"}}
		Expect(server.Client.Create(ctx, owner)).To(Succeed())
		c.occupied.SetNamespace(namespace)
		Expect(controllerutil.SetControllerReference(owner, c.occupied, server.Scheme)).To(Succeed())
		Expect(server.Client.Create(ctx, c.occupied)).To(Succeed())

		o := create(ctx, c.kind, namespace, c.spec)
		o.awaitReady(ctx, "False", v1alpha2.ReasonOwnershipClash)
		Expect(o.verdict()).To(Equal(failed))
		o.expectValues(map[string]float64{`condition condition="Stalled"`: 1})

		Expect(server.Client.Delete(ctx, c.occupied)).To(Succeed())
		o.patch(ctx, "spec: {config: {timeout: 60}}")
		Expect(o.verdict()).To(Equal(progressing))
		o.awaitReady(ctx, "True")
		Expect(o.verdict()).To(Equal(healthy))
	})

	if c.kind != v1alpha2.KindValkeyNode {
		It("hold it while a pause keeps it from its spec", func(ctx SpecContext) {
			o := create(ctx, c.kind, newNamespace(ctx), strings.Replace(c.spec, "{", "{paused: true, ", 1))
			o.awaitReady(ctx, "False", "Paused")
			Expect(o.verdict()).To(Equal(suspended))
		})
	}
},
	Entry("on a ValkeyCluster", lifeCycle{
		kind: v1alpha2.KindValkeyCluster, spec: "{shards: 1}", occupied: headlessService(),
		needsSecret: userWithLateSecret, secret: map[string]string{"app": "a password"}, whenLacking: degraded,
	}),
	Entry("on a Valkey", lifeCycle{
		kind: v1alpha2.KindValkey, spec: "{replicas: 0}", occupied: headlessService(),
		needsSecret: userWithLateSecret, secret: map[string]string{"app": "a password"}, whenLacking: degraded,
	}),
	Entry("on a ValkeyNode", lifeCycle{
		kind: v1alpha2.KindValkeyNode, spec: "{}", occupied: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "valkey-db-config"}},
		needsSecret: "{usersACLSecretName: late}", secret: map[string]string{"users.acl": "user app on nopass +ping\n"}, whenLacking: progressing,
	}),
)

func headlessService() client.Object {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "valkey-db"}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
}

var _ = It("keeps the libraries of these judges out of the product", func(ctx SpecContext) {
	packages, err := exec.CommandContext(ctx, "go", "list", "-deps", "valkey.io/valkey-operator/cmd/...").Output()
	Expect(err).NotTo(HaveOccurred())
	Expect(string(packages)).To(ContainSubstring("controller-runtime"))
	Expect(string(packages)).NotTo(MatchRegexp("cli-utils|gopher-lua"))
})
