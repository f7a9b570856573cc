// Package audit runs the admission rules on stored objects, which may be older
// than the rules. It alone sets the ConfigurationWarning condition.
package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters;valkeynodes;valkeys,verbs=get;list;watch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/status;valkeynodes/status;valkeys/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=events,verbs=create

// FieldManager owns the ConfigurationWarning condition, and is the source of its events.
const FieldManager = "valkey-operator-audit"

// Setup adds an auditor for each kind to mgr.
func Setup(mgr ctrl.Manager) error {
	for kind, empty := range map[string]client.Object{
		v1alpha2.KindValkeyCluster: &v1alpha2.ValkeyCluster{}, v1alpha2.KindValkey: &v1alpha2.Valkey{}, v1alpha2.KindValkeyNode: &v1alpha2.ValkeyNode{},
	} {
		a := &auditor{client: mgr.GetClient(), reader: mgr.GetAPIReader(), kind: kind, empty: empty, specs: map[client.ObjectKey]specRead{}}
		if err := ctrl.NewControllerManagedBy(mgr).Named("audit-" + strings.ToLower(a.kind)).For(empty).Complete(a); err != nil {
			return fmt.Errorf("add the audit of %s: %w", a.kind, err)
		}
	}
	return nil
}

// auditor audits one kind.
type auditor struct {
	client client.Client
	reader client.Reader
	kind   string
	empty  client.Object
	// specs needs no lock, since an auditor has one worker.
	specs map[client.ObjectKey]specRead
}

func conditionsOf(object client.Object) []metav1.Condition {
	if set, ok := object.(v1alpha2.NodeSet); ok {
		return set.Summary().Conditions
	}
	return object.(*v1alpha2.ValkeyNode).Status.Conditions
}

// Reconcile makes the condition say what the rules find.
func (a *auditor) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	err := a.audit(ctx, request.NamespacedName)
	if apierrors.IsNotFound(err) {
		delete(a.specs, request.NamespacedName)
	}
	if apierrors.IsConflict(err) {
		return ctrl.Result{}, nil // the newer object is on its way through the watch
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

func (a *auditor) audit(ctx context.Context, key client.ObjectKey) error {
	object := a.empty.DeepCopyObject().(client.Object)
	if err := a.client.Get(ctx, key, object); err != nil || object.GetDeletionTimestamp() != nil {
		return err
	}
	found, err := a.findings(ctx, object)
	legacy := slices.ContainsFunc(found, func(f finding) bool { return f.reason == validation.RuleLegacyFields })
	if err == nil && legacy && len(object.GetManagedFields()) == 0 {
		// A cache may strip managedFields, which show whether the manifest has moved on.
		object = a.empty.DeepCopyObject().(client.Object)
		if err = a.reader.Get(ctx, key, object); err == nil {
			found, err = a.findings(ctx, object)
		}
	}
	if err != nil {
		return err
	}

	current := meta.FindStatusCondition(conditionsOf(object), v1alpha2.ConditionConfigurationWarning)
	if len(found) == 0 {
		if current == nil {
			return nil
		}
		return a.clear(ctx, object)
	}
	wanted, changed := found.condition(current, object.GetGeneration())
	if !changed {
		return nil
	}
	// Events go first: once the condition names a finding, it counts as announced.
	for _, f := range found.newSince(current) {
		if err := a.announce(ctx, object, f); err != nil {
			return err
		}
	}
	_, err = a.apply(ctx, object, wanted)
	return err
}

func (a *auditor) findings(ctx context.Context, object client.Object) (findings, error) {
	object.GetObjectKind().SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(a.kind))
	faults, err := validation.Stored(object, specIsDerived(object))
	if err != nil || specIsDerived(object) {
		return describe(faults), err
	}
	unknown, err := a.unknownFields(ctx, object)
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	return describe(slices.Concat(unknown, faults, validation.OpenDefaultUser(fields, false))), err
}

// specRead is what one generation of an object had.
type specRead struct {
	uid        types.UID
	generation int64
	unknown    []validation.Fault
}

// unknownFields asks the API server, once for each generation, since the cache holds only the fields that the Go types have.
func (a *auditor) unknownFields(ctx context.Context, object client.Object) ([]validation.Fault, error) {
	key := client.ObjectKeyFromObject(object)
	if read := a.specs[key]; read.uid == object.GetUID() && read.generation == object.GetGeneration() {
		return read.unknown, nil
	}
	whole := &unstructured.Unstructured{}
	whole.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(a.kind))
	if err := a.reader.Get(ctx, key, whole); err != nil {
		return nil, err
	}
	a.specs[key] = specRead{whole.GetUID(), whole.GetGeneration(), validation.UnknownFields(whole.Object)}
	return a.specs[key].unknown, nil
}

// specIsDerived holds for the node of a cluster or a Valkey. Its faults are reported once, on the owner, where they can be fixed.
func specIsDerived(object client.Object) bool {
	_, isNode := object.(*v1alpha2.ValkeyNode)
	return isNode && v1alpha2.ControlledBySet(object)
}
