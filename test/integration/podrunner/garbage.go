package podrunner

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// Objects lists everything of the kinds that clusters and nodes make, and the clusters themselves.
func Objects(ctx context.Context, reader client.Reader, opts ...client.ListOption) ([]client.Object, error) {
	var objects []client.Object
	for _, list := range []client.ObjectList{
		&v1alpha2.ValkeyList{}, &v1alpha2.ValkeyClusterList{}, &v1alpha2.ValkeyNodeList{}, &appsv1.StatefulSetList{}, &corev1.PodList{},
		&corev1.ServiceList{}, &corev1.ConfigMapList{}, &corev1.SecretList{}, &policyv1.PodDisruptionBudgetList{},
	} {
		if err := reader.List(ctx, list, opts...); err != nil {
			return nil, err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// collectGarbage serves background, foreground and orphaning deletion.
func (r *Runner) collectGarbage(ctx context.Context) error {
	objects, err := Objects(ctx, r.cache, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	byUID, owning := map[types.UID]client.Object{}, map[types.UID]bool{}
	for _, object := range objects {
		byUID[object.GetUID()] = object
		if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
			owning[ref.UID] = true
		}
	}
	var failures []error
	for _, object := range objects {
		var err error
		if !owning[object.GetUID()] && (awaits(object, metav1.FinalizerDeleteDependents) || awaits(object, metav1.FinalizerOrphanDependents)) {
			err = r.edit(ctx, object, func(next client.Object) {
				controllerutil.RemoveFinalizer(next, metav1.FinalizerDeleteDependents)
				controllerutil.RemoveFinalizer(next, metav1.FinalizerOrphanDependents)
			})
		} else if ref := metav1.GetControllerOfNoCopy(object); ref != nil && object.GetDeletionTimestamp() == nil {
			err = r.followOwner(ctx, object, ref, byUID[ref.UID], owning[object.GetUID()])
		}
		if !apierrors.IsConflict(err) {
			failures = append(failures, client.IgnoreNotFound(err))
		}
	}
	return errors.Join(failures...)
}

func awaits(object client.Object, finalizer string) bool {
	return object.GetDeletionTimestamp() != nil && slices.Contains(object.GetFinalizers(), finalizer)
}

func (r *Runner) followOwner(ctx context.Context, object client.Object, ref *metav1.OwnerReference, owner client.Object, hasDependents bool) error {
	policy := metav1.DeletePropagationBackground
	switch {
	case owner == nil:
		// The cache may not show the owner yet.
		live := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		err := r.api.Get(ctx, types.NamespacedName{Namespace: object.GetNamespace(), Name: ref.Name}, live)
		if client.IgnoreNotFound(err) != nil || live.UID == ref.UID {
			return err
		}
	case awaits(owner, metav1.FinalizerOrphanDependents):
		return r.edit(ctx, object, func(next client.Object) { next.SetOwnerReferences(nil) })
	case !awaits(owner, metav1.FinalizerDeleteDependents):
		return nil
	case hasDependents:
		policy = metav1.DeletePropagationForeground
	}
	return r.api.Delete(ctx, object.DeepCopyObject().(client.Object), client.PropagationPolicy(policy),
		client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
}

func (r *Runner) edit(ctx context.Context, object client.Object, change func(client.Object)) error {
	next := object.DeepCopyObject().(client.Object)
	change(next)
	return r.api.Patch(ctx, next, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
}
