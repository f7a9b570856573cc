package webhooks

import (
	"context"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/eviction"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

// An Eviction has none of its pod's labels, so only the name keeps other pods away from this webhook.
// While no operator answers, the PodDisruptionBudget decides alone.
//
// +kubebuilder:webhook:name=eviction.valkey.io,path=/validate-eviction,mutating=false,failurePolicy=ignore,sideEffects=NoneOnDryRun,timeoutSeconds=10,groups="",resources=pods/eviction,verbs=create,versions=v1,admissionReviewVersions=v1,patch=`{"matchConditions":[{"name":"valkey-pod","expression":"request.name.startsWith('valkey-')"}]}`

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;patch

const (
	// consentPatience is enough for a hand-over, so that most evictions pass at the first try.
	consentPatience = 3 * time.Second
	// leaderPatience is longer than an election. A request that has had no answer by then has no reconciler to give one.
	leaderPatience = 30 * time.Second
	// A request older than this is from an earlier drain, and says nothing about the reconciler of today.
	requestMemory = 3 * leaderPatience
)

// evictionGate admits the eviction of a member's pod once its set's reconciler consents.
type evictionGate struct{ client client.Client }

func (g evictionGate) Handle(ctx context.Context, request admission.Request) admission.Response {
	pod, key := &corev1.Pod{}, types.NamespacedName{Namespace: request.Namespace, Name: request.Name}
	if g.client == nil || ptr.Deref(request.DryRun, false) || g.client.Get(ctx, key, pod) != nil || !guarded(pod) {
		return admission.Allowed("")
	}
	state := eviction.Of(pod)
	switch age := time.Since(state.Request); {
	case state.Reusable():
		// The reconciler consented after an earlier request had stopped waiting. It still expects the pod to go, so the consent holds.
		return admission.Allowed("")
	case state.Answer != nil || age > requestMemory:
		if err := g.client.Patch(ctx, pod, client.RawPatch(types.MergePatchType, eviction.Ask(time.Now()))); err != nil {
			return tryAgain("the request could not be noted on the pod: " + err.Error())
		}
	case age > leaderPatience:
		return admission.Allowed("").WithWarnings("no valkey-operator has answered for this pod, so only its PodDisruptionBudget protects the data")
	}
	for deadline := time.Now().Add(consentPatience); time.Now().Before(deadline) && ctx.Err() == nil; {
		time.Sleep(100 * time.Millisecond)
		if pod = new(corev1.Pod); g.client.Get(ctx, key, pod) != nil {
			break
		}
		if state = eviction.Of(pod); state.Admitted() || !guarded(pod) {
			return admission.Allowed("")
		}
	}
	if state.Answer == nil || state.Admitted() {
		return tryAgain("the operator has not answered yet")
	}
	return tryAgain(fmt.Sprintf("evicting %s waits for %s", podstate.NodeName(pod), state.Answer.Refusal))
}

// guarded reports a member's pod that may hold data.
func guarded(pod *corev1.Pod) bool {
	member := pod.Labels[v1alpha2.LabelPeerService] != "" && podstate.NodeName(pod) != "" &&
		(pod.Labels[v1alpha2.LabelCluster] != "" || pod.Labels[v1alpha2.LabelInstance] != "")
	return member && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning
}

// tryAgain has the code with which a budget refuses, since that is the one that drains retry.
func tryAgain(why string) admission.Response {
	response := admission.Denied(why)
	response.Result.Code, response.Result.Reason = http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests
	return response
}
