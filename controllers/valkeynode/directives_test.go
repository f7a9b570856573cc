package valkeynode

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
)

var _ = DescribeTable("A server from an earlier release, with 100 MB of data,", func(volume, limit string, adopted ...string) {
	node := &v1alpha2.ValkeyNode{}
	node.Name, node.Spec.Persistence, node.Status.ObservedGeneration = "old", &v1alpha2.Persistence{}, 1
	node.Spec.Resources = &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(limit)}}
	rendered, err := render.NodePod(node)
	Expect(err).NotTo(HaveOccurred())
	p := &pass{
		node: node, status: &v1alpha2.ValkeyNodeStatus{}, rendered: rendered, workload: &appsv1.StatefulSet{}, acl: render.ACL{}.WithOpenDefault(),
		pod:   &corev1.Pod{Spec: rendered.Template.Spec},
		claim: &corev1.PersistentVolumeClaim{Status: corev1.PersistentVolumeClaimStatus{Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(volume)}}},
	}
	p.adoptVolumeDefaults(&server{info: servers.Info{"used_memory_dataset": "100000000", "used_memory_rss": "110000000"}}, p.withholdVolumeDefaults())
	var given []string
	for _, name := range render.VolumeDefaults {
		if _, set := rendered.Directives.Live[name]; set {
			given = append(given, name)
		}
	}
	Expect(given).To(ConsistOf(adopted))
	Expect(meta.IsStatusConditionTrue(p.status.Conditions, v1alpha2.ConditionDefaultsDeferred)).To(Equal(len(adopted) < len(render.VolumeDefaults)))
},
	Entry("gets the defaults of a volume where there is room", "1G", "1G", "appendonly", "save", "rdbcompression"),
	Entry("gets none on a small volume", "300M", "1G"),
	Entry("only stops compressing where a fork may not fit", "1G", "160M", "rdbcompression"),
)
