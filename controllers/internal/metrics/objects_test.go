package metrics

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

var _ = DescribeTable("a node has series of its own", func(apiVersion, kind string, series int) {
	node := &v1alpha2.ValkeyNode{}
	node.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "db", Controller: new(true)}}
	out := make(chan prometheus.Metric, 10)
	collectNode(out, node)
	Expect(out).To(HaveLen(series))
},
	Entry("not under a Valkey", "valkey.io/v1alpha2", "Valkey", 0),
	Entry("not under a cluster that upstream's operator ran", "valkey.io/v1alpha1", "ValkeyCluster", 0),
	Entry("under any other kind", "example.com/v1", "Cache", 6),
	Entry("under another group's Valkey", "example.com/v1", "Valkey", 6),
)
