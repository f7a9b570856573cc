package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// maxEventPrefix leaves room for a hash within an event's name.
const maxEventPrefix = 200

// apply makes conditions the only ones that FieldManager owns, unless object is out of date.
func (a *auditor) apply(ctx context.Context, object client.Object, conditions ...metav1.Condition) (*unstructured.Unstructured, error) {
	list := make([]any, len(conditions))
	for i := range conditions {
		var err error
		if list[i], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&conditions[i]); err != nil {
			return nil, err
		}
	}
	status := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"conditions": list}}}
	status.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(a.kind))
	status.SetNamespace(object.GetNamespace())
	status.SetName(object.GetName())
	status.SetResourceVersion(object.GetResourceVersion())
	err := a.client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(status), client.FieldOwner(FieldManager), client.ForceOwnership)
	if err != nil {
		return nil, fmt.Errorf("apply %s: %w", v1alpha2.ConditionConfigurationWarning, err)
	}
	return status, nil
}

// clear removes the condition.
func (a *auditor) clear(ctx context.Context, object client.Object) error {
	result, err := a.apply(ctx, object)
	if err != nil {
		return err
	}
	// Apply cannot remove a condition that upstream's operator wrote, since that one still owns it.
	left, _, _ := unstructured.NestedSlice(result.Object, "status", "conditions")
	i := slices.IndexFunc(left, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["type"] == v1alpha2.ConditionConfigurationWarning
	})
	if i < 0 {
		return nil
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/status/conditions/%d/type","value":%q},{"op":"remove","path":"/status/conditions/%[1]d"}]`,
		i, v1alpha2.ConditionConfigurationWarning)
	return a.client.Status().Patch(ctx, result, client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(FieldManager))
}

// announce creates the finding's event. Its name follows from the finding, so a retry makes no second one.
// A recorder would not do: it folds events with one reason together, and drops them on exit.
func (a *auditor) announce(ctx context.Context, object client.Object, f finding) error {
	prefix := strings.TrimRight(object.GetName()[:min(len(object.GetName()), maxEventPrefix)], ".-")
	sum := sha256.Sum256([]byte(string(object.GetUID()) + f.text))
	now := metav1.Now()
	err := a.client.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: fmt.Sprintf("%s.%x", prefix, sum[:8])},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: v1alpha2.GroupVersion.String(), Kind: a.kind,
			Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		},
		Type: corev1.EventTypeWarning, Reason: f.reason, Message: f.text,
		Source: corev1.EventSource{Component: FieldManager}, ReportingController: FieldManager,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err == nil || apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return fmt.Errorf("create the %s event: %w", f.reason, err)
}
