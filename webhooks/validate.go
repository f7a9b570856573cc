package webhooks

import (
	"context"
	"fmt"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

const (
	// lookupTimeout leaves time to say what failed within the API server's 10 s.
	lookupTimeout = 7 * time.Second
	// lookupPatience is how long only the API server may say that a name is free. A watch can miss an object that was just made.
	lookupPatience = 8 * time.Millisecond
)

// validator admits the writes of one kind.
type validator struct {
	kind          string
	operator      string
	reader, cache client.Reader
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
		write.OtherKindExists, err = v.otherKindExists(ctx, request.Namespace, write.Object.Name())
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

// judge turns the rules' verdict into the answer.
func (v validator) judge(request admission.Request, write validation.Write) admission.Response {
	// A stored cluster or Valkey that breaks a newer rule must still get its nodes.
	byOperator := v.operator != "" && request.UserInfo.Username == v.operator
	write.ByOperator, write.SkipSpec = byOperator, byOperator && v.kind == v1alpha2.KindValkeyNode

	verdict, err := validation.Review(write)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	response := admission.Allowed("")
	if len(verdict.Refused) > 0 {
		response = refusal(v.kind, write.Object.Name(), verdict.Refused)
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

// otherKindExists reports whether an object of the other owning kind has the name. A kind with no CRD has no objects.
func (v validator) otherKindExists(ctx context.Context, namespace, name string) (bool, error) {
	kind := validation.OtherKind(v.kind)
	if kind == "" || v.reader == nil || name == "" {
		return false, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan error, 2)
	go func() { answers <- get(ctx, v.reader, kind, namespace, name, &metav1.PartialObjectMetadata{}) }()
	defer time.AfterFunc(lookupPatience, func() {
		if v.cache == nil {
			return
		}
		if err := get(ctx, v.cache, kind, namespace, name, &metav1.PartialObjectMetadata{}); apierrors.IsNotFound(err) {
			answers <- err
		}
	}).Stop()
	err := <-answers
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

func get(ctx context.Context, reader client.Reader, kind, namespace, name string, into client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	into.GetObjectKind().SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kind))
	return reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
}
