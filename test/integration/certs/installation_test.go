package certs_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	stdlog "log"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/certs"
)

// installation is a namespace with a webhook Service, two CRDs that convert through it, and a
// configuration that validates through it. Each request gets a new connection to a random replica.
type installation struct {
	opts     certs.Options
	group    string
	admitted atomic.Int64

	mutex    sync.Mutex
	replicas []certs.Source
}

var kinds = map[string]string{"Left": "lefts", "Right": "rights"}

func install(ctx context.Context) *installation {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "install-"}}
	Expect(api.Create(ctx, namespace)).To(Succeed())
	in := &installation{group: namespace.Name + ".example.com", opts: certs.Options{
		Namespace: namespace.Name, Service: "hooks", WebhookConfiguration: namespace.Name,
		CAValidity: 100 * time.Hour, Validity: 2 * time.Hour, Overlap: 3 * time.Second, Interval: 500 * time.Millisecond,
	}}
	port := in.listen()
	Expect(api.Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "hooks"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "127.0.0.1"},
	})).To(Succeed())

	schema := &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}}
	for kind, plural := range kinds {
		in.opts.CRDs = append(in.opts.CRDs, plural+"."+in.group)
		Expect(api.Create(ctx, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + in.group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: in.group, Scope: apiextensionsv1.ClusterScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{
					{Name: "v1", Served: true, Schema: schema}, {Name: "v2", Served: true, Storage: true, Schema: schema},
				},
				Conversion: &apiextensionsv1.CustomResourceConversion{
					Strategy: apiextensionsv1.WebhookConverter,
					Webhook: &apiextensionsv1.WebhookConversion{
						ConversionReviewVersions: []string{"v1"},
						ClientConfig: &apiextensionsv1.WebhookClientConfig{
							Service: &apiextensionsv1.ServiceReference{Namespace: namespace.Name, Name: "hooks", Port: &port},
						},
					},
				},
			},
		})).To(Succeed())
	}
	Expect(api.Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: namespace.Name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: in.group, AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{
				Service: &admissionv1.ServiceReference{Namespace: namespace.Name, Name: "hooks", Port: &port},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{in.group}, APIVersions: []string{"*"}, Resources: []string{"*"}},
			}},
		}},
	})).To(Succeed())
	return in
}

func (in *installation) listen() int32 {
	GinkgoHelper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		// As behind a Service, only a replica that is ready gets connections.
		if ready := in.served(); len(ready) > 0 {
			return ready[rand.IntN(len(ready))], nil
		}
		return nil, errors.New("no replica is ready")
	}})
	Expect(err).NotTo(HaveOccurred())
	server := &http.Server{Handler: in, ErrorLog: stdlog.New(GinkgoWriter, "", 0)}
	server.SetKeepAlivesEnabled(false)
	go func() { _ = server.Serve(listener) }()
	DeferCleanup(server.Close)
	return int32(listener.Addr().(*net.TCPAddr).Port)
}

// ServeHTTP admits everything, and converts by renaming the version.
func (in *installation) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review struct {
		APIVersion, Kind string
		Request          struct {
			UID, DesiredAPIVersion string
			Objects                []map[string]any
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if review.Kind == "AdmissionReview" {
		in.admitted.Add(1)
	}
	for _, object := range review.Request.Objects {
		object["apiVersion"] = review.Request.DesiredAPIVersion
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": review.APIVersion, "kind": review.Kind, "response": map[string]any{
		"uid": review.Request.UID, "allowed": true,
		"convertedObjects": review.Request.Objects, "result": map[string]string{"status": "Success"},
	}})
}

// start adds a replica.
func (in *installation) start(source certs.Source) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.replicas = append(in.replicas, source)
	inBackground(source.Run)
}

func (in *installation) served() []*tls.Certificate {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	var served []*tls.Certificate
	for _, replica := range in.replicas {
		if certificate, err := replica.GetCertificate(nil); err == nil {
			served = append(served, certificate)
		}
	}
	return served
}

// agreed waits until every replica serves one certificate, other than old, and returns it.
func (in *installation) agreed(old *x509.Certificate) *x509.Certificate {
	GinkgoHelper()
	var leaf *x509.Certificate
	Eventually(func(g Gomega) {
		served := in.served()
		g.Expect(served).To(HaveLen(len(in.replicas)), "replicas with a certificate")
		leaf = served[0].Leaf
		g.Expect(leaf.Equal(old)).To(BeFalse(), "still the old certificate")
		g.Expect(slices.IndexFunc(served, func(c *tls.Certificate) bool { return !c.Leaf.Equal(leaf) })).To(Equal(-1))
	}).Should(Succeed())
	return leaf
}

// request makes the API server call admission, and the conversion of both CRDs.
func (in *installation) request(ctx context.Context) error {
	before := in.admitted.Load()
	for kind := range kinds {
		object := &unstructured.Unstructured{}
		object.SetAPIVersion(in.group + "/v1")
		object.SetKind(kind)
		object.SetGenerateName("probe-")
		if err := api.Create(ctx, object); err != nil {
			return err
		}
	}
	if in.admitted.Load() == before {
		return errors.New("admission was not called")
	}
	return nil
}

// withoutFailure waits for the webhooks to work, then sends requests before, during and after change.
func (in *installation) withoutFailure(ctx context.Context, change func()) {
	GinkgoHelper()
	Eventually(ctx, in.request).MustPassRepeatedly(3).Should(Succeed())
	var failures []error
	stop := inBackground(func(running context.Context) {
		for running.Err() == nil {
			failures = append(failures, in.request(ctx))
			time.Sleep(30 * time.Millisecond)
		}
	})
	change()
	stop()
	for range 5 {
		failures = append(failures, in.request(ctx))
	}
	Expect(errors.Join(failures...)).To(Succeed())
}

// editBundles calls edit on every caBundle, and stores the objects.
func (in *installation) editBundles(ctx context.Context, edit func(*[]byte)) error {
	configuration := &admissionv1.ValidatingWebhookConfiguration{}
	if err := api.Get(ctx, client.ObjectKey{Name: in.opts.WebhookConfiguration}, configuration); err != nil {
		return err
	}
	patch := client.MergeFrom(configuration.DeepCopy())
	edit(&configuration.Webhooks[0].ClientConfig.CABundle)
	errs := []error{api.Patch(ctx, configuration, patch)}
	for _, name := range in.opts.CRDs {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := api.Get(ctx, client.ObjectKey{Name: name}, crd); err != nil {
			return err
		}
		patch := client.MergeFrom(crd.DeepCopy())
		edit(&crd.Spec.Conversion.Webhook.ClientConfig.CABundle)
		errs = append(errs, api.Patch(ctx, crd, patch))
	}
	return errors.Join(errs...)
}

// caCounts tells how many CAs each of the three bundles holds.
func (in *installation) caCounts(ctx context.Context) (counts []int, err error) {
	err = in.editBundles(ctx, func(bundle *[]byte) {
		count := 0
		for block, rest := pem.Decode(*bundle); block != nil; block, rest = pem.Decode(rest) {
			count++
		}
		counts = append(counts, count)
	})
	return counts, err
}

func (in *installation) secret(ctx context.Context, name string) *corev1.Secret {
	GinkgoHelper()
	secret := &corev1.Secret{}
	Expect(api.Get(ctx, client.ObjectKey{Namespace: in.opts.Namespace, Name: name}, secret)).To(Succeed())
	return secret
}
