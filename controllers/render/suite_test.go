package render_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func TestRender(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Render")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func parse[T any](text string) (value T) {
	GinkgoHelper()
	Expect(yaml.UnmarshalStrict([]byte(text), &value)).To(Succeed())
	return value
}

func clusterOf(spec string) *v1alpha2.ValkeyCluster {
	GinkgoHelper()
	cluster := &v1alpha2.ValkeyCluster{Spec: parse[v1alpha2.ValkeyClusterSpec](spec)}
	cluster.Namespace, cluster.Name = "shop", "db"
	return cluster
}

func at(shard, index int) render.Member {
	return render.Member{Position: topology.Position{Shard: shard, Index: index}, Peers: 1}
}

// memberPod renders a pod of a cluster with this spec.
func memberPod(spec string, member render.Member) *render.Pod {
	GinkgoHelper()
	return must(render.NodePod(render.MemberNode(clusterOf(spec), member)))
}

func bareNode(spec string) *v1alpha2.ValkeyNode {
	GinkgoHelper()
	node := &v1alpha2.ValkeyNode{Spec: parse[v1alpha2.ValkeyNodeSpec](spec)}
	node.Namespace, node.Name = "shop", "solo"
	return node
}

// boot starts a real server, and returns its socket.
func boot(opts loopback.ServerOptions) string {
	GinkgoHelper()
	server := must(loopback.StartServer(opts))
	DeferCleanup(server.Stop)
	return server.Socket
}

func stallAt(field string) OmegaMatcher {
	return And(BeAssignableToTypeOf(&render.StalledError{}), HaveField("Field", field))
}
