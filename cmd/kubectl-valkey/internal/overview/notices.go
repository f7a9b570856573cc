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
	for _, kind := range []string{v1alpha2.ConditionDegraded, v1alpha2.ConditionProgressing} {
		if c := meta.FindStatusCondition(summary.Conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
			notices = append(notices, noticeOf("", c))
		}
	}
	if value := PendingFailover(set); value != "" {
		add("FailoverRequested", "%s is asked to become the primary", v1alpha2.FailoverTarget(value))
	}
	for _, member := range members {
		if c := firstUnmet(member.Node.Status.Conditions); c != nil {
			repeated := slices.ContainsFunc(notices, func(n Notice) bool {
				return n.Node == "" && n.Reason == c.Reason && strings.HasPrefix(n.Message, member.Node.Name+":")
			})
			if !repeated {
				notices = append(notices, noticeOf(member.Node.Name, c))
			}
		}
	}
	return notices
}

// firstUnmet gives one cause for a node: without a pod, say, all the others follow.
func firstUnmet(conditions []metav1.Condition) *metav1.Condition {
	for _, kind := range nodeConditions {
		if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status != metav1.ConditionTrue {
			return c
		}
	}
	return nil
}

func warnings(set v1alpha2.NodeSet) []Notice {
	summary := set.Summary()
	notices := []Notice{}
	for _, kind := range []string{v1alpha2.ConditionDataLost, v1alpha2.ConditionBackupFailing, v1alpha2.ConditionImporting, v1alpha2.ConditionStrayNodes, v1alpha2.ConditionConfigurationWarning} {
		if c := meta.FindStatusCondition(summary.Conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
			notices = append(notices, noticeOf("", c))
		}
	}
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

func noticeOf(node string, condition *metav1.Condition) Notice {
	return Notice{Node: node, Reason: condition.Reason, Message: condition.Message, Since: new(condition.LastTransitionTime.UTC())}
}
