package webhooks_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"valkey.io/valkey-operator/webhooks"
)

func TestWebhooks(t *testing.T) {
	RegisterFailHandler(Fail)
	ctrl.SetLogger(GinkgoLogr)
	RunSpecs(t, "Webhooks")
}

func admissionOf(object string) string {
	return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","operation":"CREATE","object":` + object + `}}`
}

func post(server webhook.Server, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(GinkgoT().Context(), http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	server.WebhookMux().ServeHTTP(response, request)
	return response
}

// The usual requests come from a real API server in test/integration. These are the ones it never sends.
var _ = DescribeTable("an odd request", func(path, body string, code int, says string) {
	server := webhook.NewServer(webhook.Options{})
	webhooks.Register(server, webhooks.Options{})
	response := post(server, path, body)
	Expect(response).To(HaveHTTPStatus(code))
	Expect(response).To(HaveHTTPBody(MatchRegexp(says)))
},
	Entry("that is no review", webhooks.PathConvert, `{}`, http.StatusBadRequest, "must be a ConversionReview"),
	Entry("for an unknown version", webhooks.PathConvert,
		`{"request":{"uid":"1","desiredAPIVersion":"valkey.io/v9","objects":[{"apiVersion":"valkey.io/v1alpha1","kind":"ValkeyNode"}]}}`,
		http.StatusOK, `"uid":"1".*"Failure".*valkey.io/v9`),
	Entry("for the other kind", webhooks.PathValidateCluster, admissionOf(`{"apiVersion":"valkey.io/v1alpha2","kind":"ValkeyNode"}`),
		http.StatusOK, `"allowed":false.*validates ValkeyCluster`),
	Entry("for no Scale", webhooks.PathValidateValkeyScale, admissionOf(`{"apiVersion":"valkey.io/v1alpha2","kind":"Valkey"}`),
		http.StatusOK, `"allowed":false.*validates Scale`),
	Entry("for a Scale, with no Reader", webhooks.PathValidateValkeyScale, admissionOf(`{"apiVersion":"autoscaling/v1","kind":"Scale"}`),
		http.StatusOK, `"allowed":false.*no Reader`),
	Entry("for a new Valkey, with no Reader", webhooks.PathValidateValkey, admissionOf(`{"apiVersion":"valkey.io/v1alpha2","kind":"Valkey","metadata":{"name":"v"}}`),
		http.StatusOK, `"allowed":true`),
	Entry("with no user is not the operator's", webhooks.PathValidateNode,
		admissionOf(`{"apiVersion":"valkey.io/v1alpha2","kind":"ValkeyNode","spec":{"terminationGracePeriodSeconds":1}}`),
		http.StatusOK, `"allowed":false.*must be at least 15`),
)

// lookup answers every Get alike, after a delay.
type lookup struct {
	client.Reader
	delay time.Duration
	err   error
}

func (l lookup) Get(ctx context.Context, _ client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	select {
	case <-time.After(l.delay):
		return l.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

var absent = apierrors.NewNotFound(schema.GroupResource{}, "v")

var _ = DescribeTable("While the API server is slow to say whether the other kind has a name", func(live, cached lookup, says string) {
	server := webhook.NewServer(webhook.Options{})
	webhooks.Register(server, webhooks.Options{Reader: live, Cache: cached})
	Expect(post(server, webhooks.PathValidateValkey, admissionOf(`{"apiVersion":"valkey.io/v1alpha2","kind":"Valkey","metadata":{"name":"v"}}`))).
		To(HaveHTTPBody(ContainSubstring(says)))
},
	Entry("the cache can say that it is free", lookup{delay: time.Hour}, lookup{err: absent}, `"allowed":true`),
	Entry("the cache cannot say that it is taken", lookup{delay: 50 * time.Millisecond, err: absent}, lookup{}, `"allowed":true`),
	Entry("a cache that fails is passed over", lookup{delay: 50 * time.Millisecond}, lookup{err: errors.New("not started")}, `"allowed":false`),
)
