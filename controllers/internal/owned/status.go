package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// maxMessage is the most that an event's note may hold.
const maxMessage = 1024

// Brief cuts a message to what conditions and events can carry.
func Brief(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-3], "") + "..."
}

// SetCondition sets a condition as of a generation.
func SetCondition(conditions *[]metav1.Condition, generation int64, kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: Brief(message), ObservedGeneration: generation,
	})
}

// SetProgress adds what kstatus reads, from the Ready condition: Stalled if only a person can help,
// and otherwise Reconciling for as long as the object is not ready. Each exists only while it is true.
func SetProgress(conditions *[]metav1.Condition, stalled bool) {
	ready := *meta.FindStatusCondition(*conditions, v1alpha2.ConditionReady)
	for kind, holds := range map[string]bool{
		v1alpha2.ConditionStalled:     stalled,
		v1alpha2.ConditionReconciling: !stalled && ready.Status != metav1.ConditionTrue,
	} {
		if holds {
			SetCondition(conditions, ready.ObservedGeneration, kind, true, ready.Reason, ready.Message)
		} else {
			meta.RemoveStatusCondition(conditions, kind)
		}
	}
}

// WithoutAudit leaves out the condition that the audit alone writes.
func WithoutAudit(conditions []metav1.Condition) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(conditions), func(c metav1.Condition) bool {
		return c.Type == v1alpha2.ConditionConfigurationWarning
	})
}

// ApplyStatus writes a pointer's status to the object by server-side apply. It fails with a
// conflict if the object has changed since it was read, and otherwise updates its resource version.
func (w *Writer) ApplyStatus(ctx context.Context, object client.Object, status any) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	if err != nil {
		return err
	}
	patch := &unstructured.Unstructured{Object: map[string]any{"status": fields}}
	patch.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kindOf(object)))
	patch.SetNamespace(object.GetNamespace())
	patch.SetName(object.GetName())
	patch.SetResourceVersion(object.GetResourceVersion())
	if err := w.Client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(patch), client.ForceOwnership); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	object.SetResourceVersion(patch.GetResourceVersion())
	w.statusVersions.Store(client.ObjectKeyFromObject(object), patch.GetResourceVersion())
	return nil
}

// ErrStale ends a pass that began from a cache that is behind.
var ErrStale = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("the cache is behind"))

// CheckFresh returns ErrStale for a cached object that lacks this writer's last status.
// A pass that began from it could find nothing to write, and leave that status standing.
func (w *Writer) CheckFresh(object client.Object) error {
	stored, _ := w.statusVersions.Load(client.ObjectKeyFromObject(object))
	written, _ := stored.(string)
	if order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), written); err == nil && order < 0 {
		return ErrStale
	}
	return nil
}
