package valkeynode

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// notStatus passes every update but one of status alone.
var notStatus = predicate.Or[client.Object](
	predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{},
	predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !reflect.DeepEqual(e.ObjectOld.GetOwnerReferences(), e.ObjectNew.GetOwnerReferences())
	}},
)

func nodeOfLabels(_ context.Context, object client.Object) []ctrl.Request {
	if name := podstate.NodeName(object); name != "" {
		return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}}}
	}
	return nil
}

// nodesOfSet lets nodes notice that their cluster or Valkey has come, gone or been paused.
func (r *reconciler) nodesOfSet(ctx context.Context, object client.Object) []ctrl.Request {
	set, _ := object.(v1alpha2.NodeSet)
	var nodes v1alpha2.ValkeyNodeList
	err := r.Client.List(ctx, &nodes, client.InNamespace(set.GetNamespace()),
		client.MatchingLabels{render.SetLabel(set): set.GetName()}, client.UnsafeDisableDeepCopy)
	if err != nil {
		log.FromContext(ctx).Error(err, "listing a set's nodes")
	}
	requests := make([]ctrl.Request, len(nodes.Items))
	for i := range nodes.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&nodes.Items[i])
	}
	return requests
}
