package clusters_test

import (
	"context"
	"maps"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apitypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// site is a namespace that enforces the restricted Pod Security level. Its cluster is called db.
type site string

// sitesInUse are checked against the status contract after every spec.
var sitesInUse = map[site]bool{}

func createSite(ctx context.Context) site {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	Expect(server.Client.Create(ctx, namespace)).To(Succeed())
	return site(namespace.Name)
}

func newSite(ctx context.Context) site { return createSite(ctx).use() }

// use stops the site's servers once its specs are over.
func (s site) use() site {
	sitesInUse[s] = true
	DeferCleanup(func(ctx SpecContext) {
		delete(sitesInUse, s)
		Expect(server.Client.DeleteAllOf(ctx, &v1alpha2.Valkey{}, s.in())).To(Succeed())
		Expect(server.Client.DeleteAllOf(ctx, &v1alpha2.ValkeyCluster{}, s.in())).To(Succeed())
		Expect(server.Client.DeleteAllOf(ctx, &v1alpha2.ValkeyNode{}, s.in())).To(Succeed())
	})
	return s
}

var _ = JustAfterEach(func(ctx SpecContext) {
	if !CurrentSpecReport().Failed() {
		return
	}
	for s := range sitesInUse {
		output, _ := server.Kubectl(ctx, "", "get", "-n", string(s), "-o", "wide", "valkeys,valkeyclusters,valkeynodes,pods,events")
		GinkgoWriter.Println(output.Stdout, runner.Logs(string(s)))
	}
})

func (s site) in() client.InNamespace { return client.InNamespace(s) }

func (s site) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: string(s), Name: name}
}

// manifest is an object whose servers the specs can ask anything, with no password.
func (s site) manifest(kind, name, text string) *unstructured.Unstructured {
	GinkgoHelper()
	object := s.asWritten(kind, name, text)
	Expect(unstructured.SetNestedField(object.Object, "true", "metadata", "annotations", v1alpha2.AnnotationOpenDefaultUser)).To(Succeed())
	return object
}

func (s site) asWritten(kind, name, text string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(text), &object.Object)).To(Succeed())
	object.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kind))
	object.SetNamespace(string(s))
	object.SetName(name)
	return object
}

func (s site) create(ctx context.Context, spec string) {
	GinkgoHelper()
	Expect(server.Client.Create(ctx, s.manifest("ValkeyCluster", "db", "spec: "+spec))).To(Succeed())
}

// form creates the cluster and waits until it is Ready.
func (s site) form(ctx context.Context, spec string) {
	GinkgoHelper()
	s.create(ctx, spec)
	s.awaitReady(ctx)
}

func mergePatch(text string) client.Patch {
	GinkgoHelper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	return client.RawPatch(apitypes.MergePatchType, patch)
}

// change merges a patch into the cluster's spec.
func (s site) change(ctx context.Context, spec string) {
	GinkgoHelper()
	s.changeAs(ctx, server.Client, spec)
}

func (s site) changeAs(ctx context.Context, writer client.Client, spec string) {
	GinkgoHelper()
	Expect(writer.Patch(ctx, &v1alpha2.ValkeyCluster{ObjectMeta: s.named("db")}, mergePatch("spec: "+spec))).To(Succeed())
}

// settle changes the spec and waits until that is Ready.
func (s site) settle(ctx context.Context, spec string) {
	GinkgoHelper()
	s.change(ctx, spec)
	s.awaitReady(ctx)
}

func (s site) awaitReady(ctx context.Context) {
	GinkgoHelper()
	s.await(ctx, v1alpha2.StateReady, v1alpha2.ReasonClusterHealthy)
}

// await waits for the present generation to have a state and a reason.
func (s site) await(ctx context.Context, state v1alpha2.ClusterState, reason string) (status v1alpha2.ValkeyClusterStatus) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		cluster := s.cluster(ctx)
		status = cluster.Status
		g.Expect([]any{status.ObservedGeneration, status.State, status.Reason}).To(Equal([]any{cluster.Generation, state, reason}), status.Message)
	}).WithPolling(40 * time.Millisecond).Should(Succeed())
	return status
}

type pointerTo[T any] interface {
	*T
	client.Object
}

func find[T any, P pointerTo[T]](ctx context.Context, s site, name string) (P, error) {
	object := P(new(T))
	if err := server.Client.Get(ctx, client.ObjectKey{Namespace: string(s), Name: name}, object); err != nil {
		return nil, err
	}
	return object, nil
}

func get[T any, P pointerTo[T]](ctx context.Context, s site, name string) P {
	GinkgoHelper()
	object, err := find[T, P](ctx, s, name)
	Expect(err).NotTo(HaveOccurred())
	return object
}

func (s site) cluster(ctx context.Context) *v1alpha2.ValkeyCluster {
	GinkgoHelper()
	return get[v1alpha2.ValkeyCluster](ctx, s, "db")
}

func (s site) node(ctx context.Context, name string) *v1alpha2.ValkeyNode {
	GinkgoHelper()
	return get[v1alpha2.ValkeyNode](ctx, s, name)
}

func (s site) pod(ctx context.Context, node string) *corev1.Pod {
	GinkgoHelper()
	return get[corev1.Pod](ctx, s, "valkey-"+node+"-0")
}

func (s site) pods(ctx context.Context) []corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(server.Client.List(ctx, &pods, s.in())).To(Succeed())
	return pods.Items
}

// addresses maps each node that has a pod to the pod's address.
func (s site) addresses(ctx context.Context) map[string]string {
	GinkgoHelper()
	addresses := map[string]string{}
	for _, pod := range s.pods(ctx) {
		addresses[pod.Labels["app.kubernetes.io/instance"]] = pod.Status.PodIP
	}
	return addresses
}

func (s site) ips(ctx context.Context) []string {
	GinkgoHelper()
	ips := slices.Sorted(maps.Values(s.addresses(ctx)))
	Expect(ips).NotTo(BeEmpty())
	return ips
}

// events are the site's events with this reason, or all of them if it is empty.
func (s site) events(ctx context.Context, reason string) []corev1.Event {
	GinkgoHelper()
	var events corev1.EventList
	Expect(server.Client.List(ctx, &events, s.in())).To(Succeed())
	return slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return reason != "" && e.Reason != reason })
}

// putSecret creates or replaces a user's Secret.
func (s site) putSecret(ctx context.Context, name string, data map[string]string) {
	GinkgoHelper()
	secret := &corev1.Secret{ObjectMeta: s.named(name), StringData: data}
	if _, err := find[corev1.Secret](ctx, s, name); err == nil {
		Expect(server.Client.Update(ctx, secret)).To(Succeed())
	} else {
		Expect(server.Client.Create(ctx, secret)).To(Succeed())
	}
}

func haveCondition(kind string, status metav1.ConditionStatus, more ...types.GomegaMatcher) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(append(more, HaveField("Type", kind), HaveField("Status", status))...)))
}

func lackCondition(kind string) types.GomegaMatcher {
	return HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", kind))))
}

func withReason(reason string) types.GomegaMatcher { return HaveField("Reason", reason) }

func mentioning(text string) types.GomegaMatcher { return HaveField("Message", ContainSubstring(text)) }
