package webhooks

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation"
)

// The values of the labels result and operation.
const (
	resultAllowed   = "allowed"
	resultRefused   = "refused"
	resultConverted = "converted"
	resultError     = "error"

	operationCreate = "create"
	operationUpdate = "update"
	operationDelete = "delete"
	labelOther      = "other"
)

// latencyBuckets are close around the 10 ms that a review may take, and end at the API server's timeout.
var latencyBuckets = []float64{.0005, .001, .002, .003, .005, .0075, .01, .015, .025, .05, .1, .25, 1, 2.5, 10}

var (
	refusals = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "valkey_operator_admission_refusals_total",
		Help: "Writes that the validating webhooks refused, dry runs included, counted once for each rule that they broke.",
	}, []string{"rule"})
	admissions = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "valkey_operator_admission_requests_total",
		Help: "Requests to the validating webhooks, dry runs included: allowed, refused by a rule, or ended by an error.",
	}, []string{"webhook", "operation", "result"})
	admissionTime = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "valkey_operator_admission_duration_seconds",
		Help:    "Time to read, judge and answer an admission request.",
		Buckets: latencyBuckets,
	}, []string{"webhook"})

	conversions = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "valkey_operator_conversion_requests_total",
		Help: "Requests to the conversion webhook: converted, or ended by an error.",
	}, []string{"result"})
	convertedObjects = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "valkey_operator_conversion_objects_total",
		Help: "Objects that were converted, by the version asked for.",
	}, []string{"to_version"})
	conversionTime = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "valkey_operator_conversion_duration_seconds",
		Help:    "Time to read, convert and answer a conversion request, which may hold a whole list.",
		Buckets: latencyBuckets,
	})
)

// refusalReasons are those of a broken rule, a protected object and an eviction that must wait.
var refusalReasons = []metav1.StatusReason{metav1.StatusReasonInvalid, metav1.StatusReasonForbidden, metav1.StatusReasonTooManyRequests}

// versionLabels keeps a caller's text out of the label to_version.
var versionLabels = map[string]string{
	v1alpha1.GroupVersion.String(): v1alpha1.GroupVersion.Version,
	v1alpha2.GroupVersion.String(): v1alpha2.GroupVersion.Version,
}

func init() {
	// A series that first appears at 1 shows no increase.
	for _, rule := range validation.Rules() {
		if !rule.Warning {
			refusals.WithLabelValues(rule.Name)
		}
	}
	conversions.WithLabelValues(resultConverted)
	conversions.WithLabelValues(resultError)
	for _, version := range versionLabels {
		convertedObjects.WithLabelValues(version)
	}
	metrics.Registry.MustRegister(refusals, admissions, admissionTime, conversions, convertedObjects, conversionTime)
}

func countRefusal(faults []validation.Fault) {
	counted := map[string]bool{}
	for _, fault := range faults {
		if !counted[fault.Rule] {
			counted[fault.Rule] = true
			refusals.WithLabelValues(fault.Rule).Inc()
		}
	}
}

// countConversion records a request that began at start. Its response is nil if it could not be read.
func countConversion(start time.Time, apiVersion string, response *apiextensionsv1.ConversionResponse) {
	conversionTime.Observe(time.Since(start).Seconds())
	if response == nil || response.Result.Status != metav1.StatusSuccess {
		conversions.WithLabelValues(resultError).Inc()
		return
	}
	conversions.WithLabelValues(resultConverted).Inc()
	if version, known := versionLabels[apiVersion]; known {
		convertedObjects.WithLabelValues(version).Add(float64(len(response.ConvertedObjects)))
	}
}

// outcome carries a review's labels out to the HTTP handler, which also sees bodies that do not decode, and panics.
type outcome struct{ operation, result string }

type outcomeKey struct{}

// measured serves an admission webhook, and counts and times its requests.
func measured(path string, handler admission.Handler) http.HandlerFunc {
	for _, operation := range []string{operationCreate, operationUpdate} {
		for _, result := range []string{resultAllowed, resultRefused, resultError} {
			admissions.WithLabelValues(path, operation, result)
		}
	}
	admissions.WithLabelValues(path, labelOther, resultError)
	duration := admissionTime.WithLabelValues(path)
	hook := &admission.Webhook{Handler: notingOutcome(handler)}
	return func(w http.ResponseWriter, r *http.Request) {
		start, seen := time.Now(), &outcome{labelOther, resultError}
		hook.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), outcomeKey{}, seen)))
		duration.Observe(time.Since(start).Seconds())
		admissions.WithLabelValues(path, seen.operation, seen.result).Inc()
	}
}

func notingOutcome(next admission.Handler) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		seen := ctx.Value(outcomeKey{}).(*outcome)
		switch request.Operation {
		case admissionv1.Create:
			seen.operation = operationCreate
		case admissionv1.Update:
			seen.operation = operationUpdate
		case admissionv1.Delete:
			seen.operation = operationDelete
		}
		response := next.Handle(ctx, request)
		switch {
		case response.Allowed:
			seen.result = resultAllowed
		case response.Result != nil && slices.Contains(refusalReasons, response.Result.Reason):
			seen.result = resultRefused
		}
		return response
	}
}
