package webhooks

import (
	"context"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// measuredServer counts and times every admission webhook that is registered through it.
type measuredServer struct{ webhook.Server }

// outcome carries a review's labels out to the HTTP handler, which also sees bodies that do not decode, and panics.
type outcome struct{ operation, result string }

type outcomeKey struct{}

// Register implements webhook.Server.
func (s measuredServer) Register(path string, handler http.Handler) {
	hook, ok := handler.(*admission.Webhook)
	if !ok {
		s.Server.Register(path, handler)
		return
	}
	for _, operation := range []string{operationCreate, operationUpdate} {
		for _, result := range []string{resultAllowed, resultRefused, resultError} {
			admissions.WithLabelValues(path, operation, result)
		}
	}
	admissions.WithLabelValues(path, labelOther, resultError)
	duration := admissionTime.WithLabelValues(path)
	hook.Handler = notingOutcome(hook.Handler)
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, seen := time.Now(), &outcome{labelOther, resultError}
		hook.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), outcomeKey{}, seen)))
		duration.Observe(time.Since(start).Seconds())
		admissions.WithLabelValues(path, seen.operation, seen.result).Inc()
	}))
}

func notingOutcome(next admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		seen := ctx.Value(outcomeKey{}).(*outcome)
		switch request.Operation {
		case admissionv1.Create:
			seen.operation = operationCreate
		case admissionv1.Update:
			seen.operation = operationUpdate
		}
		response := next.Handle(ctx, request)
		switch {
		case response.Allowed:
			seen.result = resultAllowed
		case response.Result != nil && response.Result.Reason == metav1.StatusReasonInvalid:
			seen.result = resultRefused
		}
		return response
	}
}
