package overview

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
)

// nodeConditions hold a node up while they are not true.
var nodeConditions = []string{
	v1alpha2.ConditionReady, v1alpha2.ConditionClaimReady, v1alpha2.ConditionClaimSizeReady,
	v1alpha2.ConditionLiveConfigApplied, v1alpha2.ConditionACLApplied, v1alpha2.ConditionCertificateLoaded,
}

// blockers go from what stops everything to what stops one node. The status names only the first of each kind.
func blockers(set v1alpha2.NodeSet, members []Member) []Notice {
	summary := set.Summary()
	notices := []Notice{}
	add := func(reason, format string, args ...any) {
		notices = append(notices, Notice{Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
	if set.GetDeletionTimestamp() != nil {
		add("Deleting", "it is being deleted, and waits for the finalizers %s", strings.Join(set.GetFinalizers(), ", "))
	}
	if ptr.Deref(set.SharedSpec().Paused, false) {
		add("Paused", "nothing is changed or repaired; to go on, run kubectl valkey resume %s -n %s", live.Name(set), set.GetNamespace())
	}
	if summary.ObservedGeneration < set.GetGeneration() {
		add("NotObserved", "the operator has not seen generation %d of the spec; if that lasts, check that it runs and watches this namespace", set.GetGeneration())
	}
	notices = append(notices, noticesOf("", summary.Conditions, true, v1alpha2.ConditionDegraded, v1alpha2.ConditionProgressing)...)
	if value := PendingFailover(set); value != "" {
		add("FailoverRequested", "%s is asked to become the primary", v1alpha2.FailoverTarget(value))
	}
	for _, member := range members {
		// One cause is given for a node: without a pod, say, all the others follow.
		unmet := noticesOf(member.Node.Name, member.Node.Status.Conditions, false, nodeConditions...)
		repeats := func(n Notice) bool {
			return n.Node == "" && n.Reason == unmet[0].Reason && strings.HasPrefix(n.Message, member.Node.Name+":")
		}
		if len(unmet) > 0 && !slices.ContainsFunc(notices, repeats) {
			notices = append(notices, unmet[0])
		}
	}
	return notices
}

func warnings(set v1alpha2.NodeSet) []Notice {
	summary := set.Summary()
	notices := noticesOf("", summary.Conditions, true,
		v1alpha2.ConditionDataLost, v1alpha2.ConditionBackupFailing, v1alpha2.ConditionImporting, v1alpha2.ConditionStrayNodes, v1alpha2.ConditionConfigurationWarning)
	if last := summary.FailoverRequest; last != nil && last.Refusal != "" && last.Value == set.GetAnnotations()[v1alpha2.AnnotationFailover] {
		notices = append(notices, Notice{Reason: "FailoverRefused", Message: fmt.Sprintf("the last request, %s, was refused: %s", last.Value, last.Refusal)})
	}
	return notices
}

// PendingFailover is the value of a request that the operator has not dealt with; empty if there is none.
func PendingFailover(set v1alpha2.NodeSet) string {
	value := set.GetAnnotations()[v1alpha2.AnnotationFailover]
	if last := set.Summary().FailoverRequest; last != nil && last.Value == value {
		return ""
	}
	return value
}

// noticesOf has, in the order of kinds, the conditions that are true, or else those that are not.
func noticesOf(node string, conditions []metav1.Condition, isTrue bool, kinds ...string) []Notice {
	notices := []Notice{}
	for _, kind := range kinds {
		if c := meta.FindStatusCondition(conditions, kind); c != nil && (c.Status == metav1.ConditionTrue) == isTrue {
			notices = append(notices, Notice{Node: node, Reason: c.Reason, Message: c.Message, Since: new(c.LastTransitionTime.UTC())})
		}
	}
	return notices
}
