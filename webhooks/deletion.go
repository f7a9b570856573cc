package webhooks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Only a protected object is sent here, so every other can be deleted while no operator answers.
//
// +kubebuilder:webhook:name=deletion.valkey.io,path=/validate-deletion,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeyclusters;valkeys,verbs=delete,versions=v1alpha1;v1alpha2,admissionReviewVersions=v1,patch=`{"matchConditions":[{"name":"protected","expression":"has(oldObject.spec) && has(oldObject.spec.deletionProtection) && oldObject.spec.deletionProtection"}]}`

// A namespace that is being deleted loses its pods and claims, whatever holds back their owner.
// This one ignores failures, since a missing operator must not keep anybody's namespace from being deleted.
//
// +kubebuilder:webhook:name=namespace-deletion.valkey.io,path=/validate-namespace-deletion,mutating=false,failurePolicy=ignore,sideEffects=None,groups="",resources=namespaces,verbs=delete,versions=v1,admissionReviewVersions=v1

// protection says how to lift an object's deletion protection; empty if it has none, or is being deleted already.
func protection(object *unstructured.Unstructured) string {
	if protected, _, _ := unstructured.NestedBool(object.Object, "spec", "deletionProtection"); !protected || object.GetDeletionTimestamp() != nil {
		return ""
	}
	return fmt.Sprintf(`the %s %s has spec.deletionProtection; to delete it and its data, first remove that from its manifest, or run: kubectl patch %s %[2]s -n %[4]s --type merge -p '{"spec":{"deletionProtection":false}}'`,
		object.GetKind(), object.GetName(), strings.ToLower(object.GetKind()), object.GetNamespace())
}

func admitDeletion(_ context.Context, request admission.Request) admission.Response {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(request.OldObject.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if why := protection(object); why != "" {
		return admission.Denied(why)
	}
	return admission.Allowed("")
}

// namespaceGuard refuses to delete a namespace that holds a protected object.
type namespaceGuard struct{ reader client.Reader }

func (g namespaceGuard) Handle(ctx context.Context, request admission.Request) admission.Response {
	if g.reader == nil {
		return admission.Allowed("")
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var failures []error
	for _, kind := range []string{v1alpha2.KindValkeyCluster, v1alpha2.KindValkey} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kind + "List"))
		failures = append(failures, g.reader.List(ctx, list, client.InNamespace(request.Name)))
		for i := range list.Items {
			if why := protection(&list.Items[i]); why != "" {
				return admission.Denied("in this namespace, " + why)
			}
		}
	}
	if err := errors.Join(failures...); err != nil {
		return admission.Allowed("").WithWarnings("the namespace was not checked for objects with spec.deletionProtection: " + fault.OneLine(err.Error()))
	}
	return admission.Allowed("")
}
