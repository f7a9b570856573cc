package webhooks

import (
	"context"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// validator admits the writes of one kind.
type validator struct {
	kind     string
	operator string
	reader   client.Reader
}

// Handle runs the rules on a create or an update.
func (v validator) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.Operation != admissionv1.Create && request.Operation != admissionv1.Update {
		return admission.Allowed("")
	}
	write, err := v.decode(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	var unchecked []string
	if request.Operation == admissionv1.Create {
		write.OtherKindExists, err = v.otherKindExists(ctx, request.Namespace, nameOf(write))
	}
	switch {
	case apierrors.IsForbidden(err):
		// An operator that is confined to other namespaces still admits this one's objects.
		unchecked = []string{fmt.Sprintf("metadata.name: not checked against the namespace's %ss, which the operator may not read; make sure that none has this name",
			validation.OtherKind(v.kind))}
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("could not tell whether the name is free; try again: %w", err))
	}
	return v.judge(request, write).WithWarnings(unchecked...)
}

func nameOf(write validation.Write) string {
	name, _ := write.Object.Get("metadata.name").(string)
	return name
}

// judge turns the rules' verdict into the answer.
func (v validator) judge(request admission.Request, write validation.Write) admission.Response {
	// A stored cluster or Valkey that breaks a newer rule must still get its nodes.
	byOperator := v.operator != "" && request.UserInfo.Username == v.operator
	write.SkipSpec = byOperator && v.kind == v1alpha2.KindValkeyNode

	verdict, err := validation.Review(write)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	response := admission.Allowed("")
	if len(verdict.Refused) > 0 {
		response = refusal(v.kind, nameOf(write), verdict.Refused)
		countRefusal(verdict.Refused)
	}
	if !byOperator {
		response.Warnings = warnings(verdict)
	}
	return response
}

func (v validator) decode(request admission.Request) (write validation.Write, err error) {
	if write.Object, err = conversion.Decode(request.Object.Raw); err != nil {
		return write, err
	}
	if write.Object.Kind() != v.kind {
		return write, fmt.Errorf("this path validates %s, not %q", v.kind, write.Object.Kind())
	}
	if request.Operation == admissionv1.Update {
		write.Old, err = conversion.Decode(request.OldObject.Raw)
	}
	return write, err
}
