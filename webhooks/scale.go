package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// handleScale admits a write to /scale as the change of spec.replicas that it is.
// It reads the object, since a Scale holds nothing but the number. If the object changes
// between that read and the write, the API server refuses the write or asks again.
func (v validator) handleScale(ctx context.Context, request admission.Request) admission.Response {
	var scale autoscalingv1.Scale
	if err := json.Unmarshal(request.Object.Raw, &scale); err != nil {
		return admission.Errored(http.StatusBadRequest, fmt.Errorf("decode the Scale: %w", err))
	}
	if scale.Kind != "Scale" {
		return admission.Errored(http.StatusBadRequest, fmt.Errorf("this path validates Scale, not %q", scale.Kind))
	}
	old, err := v.stored(ctx, request.Namespace, request.Name)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError,
			fmt.Errorf("could not read the %s to judge its new size; try again, or change spec.replicas: %w", v.kind, err))
	}
	write := validation.Write{Old: old, Object: old.DeepCopy()}
	replicas := json.Number(strconv.Itoa(int(scale.Spec.Replicas)))
	if err := unstructured.SetNestedField(write.Object, replicas, "spec", "replicas"); err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return v.judge(request, write)
}

// stored reads an object untyped, so that it is what an update of it would carry.
func (v validator) stored(ctx context.Context, namespace, name string) (conversion.Object, error) {
	if v.reader == nil {
		return nil, errors.New("the webhooks were registered with no Reader")
	}
	var object unstructured.Unstructured
	if err := get(ctx, v.reader, v.kind, namespace, name, &object); err != nil {
		return nil, err
	}
	return conversion.From(&object)
}
