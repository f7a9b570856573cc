package conversion_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

const (
	v1 = "valkey.io/v1alpha1"
	v2 = "valkey.io/v1alpha2"

	cluster = "ValkeyCluster"
	node    = "ValkeyNode"
)

// server belongs to the container that is running: each upgrades an API server of its own.
var server *apiserver.Server

func TestConversion(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	ctrl.SetLogger(zap.New(zap.WriteTo(GinkgoWriter)))
	RunSpecs(t, "Conversion")
}

func startLegacyServer(ctx context.Context) {
	GinkgoHelper()
	var err error
	server, err = apiserver.Start(ctx, apiserver.Options{LegacyCRDs: true, ShippedRBAC: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)
}

func startOperator(ctx context.Context, opts apiserver.OperatorOptions) *apiserver.Operator {
	GinkgoHelper()
	operator, err := server.StartOperator(ctx, opts)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(operator.Stop)
	return operator
}

// manifest builds an object from the members of its spec, each in YAML's flow style.
func manifest(apiVersion, kind, name string, spec ...string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", apiVersion, kind, name, strings.Join(spec, ", "))
}

// read returns an object of the default namespace in the given version.
func read(ctx context.Context, apiVersion, kind, name string) conversion.Object {
	GinkgoHelper()
	object := reference(apiVersion, kind, name)
	Expect(server.Client.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object.Object
}

func reference(apiVersion, kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": "default", "name": name},
	}}
}

// holding matches an object whose spec has exactly these values for the given members.
func holding(members ...string) OmegaMatcher {
	GinkgoHelper()
	var wanted map[string]any
	Expect(yaml.Unmarshal([]byte("{"+strings.Join(members, ", ")+"}"), &wanted)).To(Succeed())
	text, err := json.Marshal(wanted)
	Expect(err).NotTo(HaveOccurred())
	return WithTransform(func(object conversion.Object) ([]byte, error) {
		found := map[string]any{}
		for name := range wanted {
			found[name] = object.Get("spec." + name)
		}
		return json.Marshal(found)
	}, MatchJSON(text))
}
