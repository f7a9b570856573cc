package backuppod

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

// ImportsOf lists the ValkeyImports of a set, which are the cache's own and must not be changed.
// Only one is active: the one that has closed the set, or else the oldest that has not ended. It is nil if there is none.
func ImportsOf(ctx context.Context, cache client.Reader, kind string, set types.NamespacedName) (active *v1alpha2.ValkeyImport, all []*v1alpha2.ValkeyImport, err error) {
	var list v1alpha2.ValkeyImportList
	err = cache.List(ctx, &list, client.InNamespace(set.Namespace), client.UnsafeDisableDeepCopy)
	for i, item := range list.Items {
		if item.Spec.Target == (v1alpha2.Target{Kind: kind, Name: set.Name}) {
			all = append(all, &list.Items[i])
		}
	}
	slices.SortFunc(all, func(a, b *v1alpha2.ValkeyImport) int {
		return cmp.Or(cmp.Compare(render.PhaseOf(b), render.PhaseOf(a)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	if len(all) > 0 && render.PhaseOf(all[0]) != render.NoImport {
		active = all[0]
	}
	return active, all, err
}

// ByTarget wakes the reconciler of a ValkeyImport's target, if that is of this kind.
func ByTarget(kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		if target := object.(*v1alpha2.ValkeyImport).Spec.Target; target.Kind == kind {
			return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: target.Name}}}
		}
		return nil
	})
}

// PhaseChanged passes over the updates of a ValkeyImport that only tell its progress.
var PhaseChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return render.PhaseOf(e.ObjectOld.(*v1alpha2.ValkeyImport)) != render.PhaseOf(e.ObjectNew.(*v1alpha2.ValkeyImport))
}}
