package pod_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
)

// expectPlaces checks where a create is refused, and that the same faults, once stored, let another edit through.
func expectPlaces(build func(version, spec string) conversion.Object, spec string, places []string) {
	GinkgoHelper()
	for _, version := range []string{"v1alpha1", "v1alpha2"} {
		Expect(admission.PlacesOf(admission.Review(nil, build(version, spec)).Refused)).To(ConsistOf(places))
		edit := admission.Review(build(version, spec), build(version, "terminationGracePeriodSeconds: 45, "+spec))
		Expect(edit.Refused).To(BeEmpty())
		Expect(admission.PlacesOf(edit.Tolerated)).To(ConsistOf(places))
	}
}

func describePlaces(spec string, places ...string) string {
	return fmt.Sprintf("%.150s: %v", spec, places)
}

const exporterOn = "exporter: {enabled: true}, "

// Whether the API server agrees is tested in test/integration/admission. These rows pin the paths and the policies.
var _ = DescribeTable("the pod of any kind", func(spec string, places ...string) {
	expectPlaces(admission.Cluster, spec, places)
	expectPlaces(admission.Node, spec, places)
	expectPlaces(admission.Valkey, spec, places)
}, describePlaces,
	Entry(nil, "podLabels: {app.kubernetes.io/name: valkey, app.kubernetes.io/version: v1}, podAnnotations: {valkey.io/restart: now}"),
	Entry(nil, "podLabels: {valkey.io/temporary: x, controller-revision-hash: x, pod-template-hash: x}",
		"OwnedPodMetadata spec.podLabels[valkey.io/temporary]", "OwnedPodMetadata spec.podLabels[controller-revision-hash]"),
	Entry(nil, "podAnnotations: {valkey.io/revision: x, a b: c}", "OwnedPodMetadata spec.podAnnotations[valkey.io/revision]", "InvalidPodMetadata spec.podAnnotations[a b]"),
	Entry(nil, "podAnnotations: {a: "+strings.Repeat("x", 256<<10-10)+"}", "LimitExceeded spec.podAnnotations"),
	Entry(nil, `imagePullSecrets: [{name: ""}, {name: A}]`, "ImpossibleReference spec.imagePullSecrets[1].name"),
	Entry(nil, `persistence: {size: 1Gi, storageClassName: ""}`),
	Entry(nil, "persistence: {size: -1Gi, storageClassName: A}", "InvalidVolumeSize spec.persistence.size", "InvalidReference spec.persistence.storageClassName"),

	Entry(nil, "resources: {requests: {cpu: 2}}, containers: [{name: server, resources: {limits: {cpu: 1}}}]", "InvalidContainer spec.resources.requests[cpu]"),
	Entry(nil, "resources: {limits: {cpu: 1}}, containers: [{name: a, image: a}, {name: server, resources: {requests: {cpu: 2}}}]",
		"InvalidContainer spec.containers[1].resources.requests[cpu]"),
	Entry(nil, "resources: {requests: {cpu: 2}, limits: {cpu: 1}}, containers: [{name: server, resources: {limits: {cpu: 2}}}]"),
	Entry(nil, "resources: {claims: [{name: a}]}, containers: [{name: server, resources: {limits: {cpu: 2}}}]", "InvalidContainer spec.resources.claims[0]"),
	Entry(nil, "exporter: {enabled: true, image: A, securityContext: {runAsUser: -1}}, containers: [{name: metrics-exporter, securityContext: {runAsGroup: -1}}]",
		"InvalidImage spec.exporter.image", "InvalidContainer spec.exporter.securityContext.runAsUser", "InvalidContainer spec.containers[0].securityContext.runAsGroup"),
	Entry(nil, "exporter: {enabled: false, image: A}, containers: [{name: metrics-exporter, ports: [{containerPort: 0}]}, {name: b}]", "InvalidContainer spec.containers[1].image"),
	Entry(nil, "containers: [{name: server, ports: [{containerPort: 1}, {name: client, containerPort: 2}, {containerPort: 6379}]}]", "InvalidContainer spec.containers[0].ports[1].name"),
	Entry(nil, "containers: [{name: server, volumeMounts: [{name: modules, mountPath: /m}]}, {name: server, env: [{name: A}, {name: B, valueFrom: {}}]}]",
		"InvalidContainer spec.containers[0].volumeMounts[0].name", "InvalidContainer spec.containers[1].env[1].valueFrom"),
	Entry(nil, exporterOn+"containers: [{name: a, image: a}, {name: a, image: a}, {name: install-agent, image: a}]",
		"InvalidContainer spec.containers[1].name", "InvalidContainer spec.containers[2].name"),
	Entry(nil, "containers: [{name: server, securityContext: {privileged: true}}]", "InvalidContainer spec.containers[0].securityContext.privileged"),
	Entry(nil, "containers: [{name: server, readinessProbe: {exec: {command: [a]}}, livenessProbe: {periodSeconds: 5}, startupProbe: {periodSeconds: 5}}]",
		"InvalidContainer spec.containers[0].startupProbe"),
	Entry(nil, "config: {a b: 1}, containers: [{name: a}]", "UnknownDirective spec.config[a ...]", "InvalidContainer spec.containers[0].image"),

	Entry(nil, "containers: [{name: server, args: [--loadmodule, /m.so], command: []}, {name: a, image: a, command: [sh]}]"),
	Entry(nil, "containers: [{name: server, command: [sh]}]", "ServerOverridden spec.containers[0].command"),
	Entry(nil, "containers: [{name: server, volumeMounts: [{name: data, mountPath: /data, subPath: a}, {name: data, mountPath: /b}]}]"),
	Entry(nil, "containers: [{name: server, volumeMounts: [{name: data, mountPath: /data, readOnly: true}, {name: data, mountPath: /agent}]}]",
		"ServerOverridden spec.containers[0].volumeMounts[0]", "ServerOverridden spec.containers[0].volumeMounts[1]"),
	Entry(nil, "podSecurityContext: {runAsUser: 0}"),
	Entry(nil, "podSecurityContext: {runAsUser: 0, runAsNonRoot: true}", "ContainerCannotStart spec.podSecurityContext.runAsUser"),
	Entry(nil, "containers: [{name: a, image: a, securityContext: {runAsUser: 0}}, {name: b, image: a, securityContext: {runAsUser: 0, runAsNonRoot: false}}]",
		"ContainerCannotStart spec.containers[0].securityContext.runAsUser"),
	Entry(nil, "containers: [{name: server, readinessProbe: {tcpSocket: {port: client}}, startupProbe: {tcpSocket: {port: redis}}}]",
		"ContainerCannotStart spec.containers[0].startupProbe.tcpSocket.port"),

	Entry(nil, "image: localhost:5000/a__b/valkey:9"),
	Entry(nil, "image: Registry/valkey:8abcdef"),
	Entry(nil, "image: example.com/our-valkey:1.4.2"),
	Entry(nil, "image: valkey/valkey@sha256:"+strings.Repeat("a", 64)),
	Entry(nil, "image: valkey/valkey@sha512:"+strings.Repeat("a", 128)),
	Entry(nil, "image: "+strings.Repeat("a", 64), "InvalidImage spec.image"),
	Entry(nil, "image: valkey/valkey@sha256:abc", "InvalidImage spec.image"),
	Entry(nil, `image: "valkey/valkey:"`, "InvalidImage spec.image"),
	Entry(nil, "image: example.com/valkey:v8-alpine", "ImageTooOld spec.image"),
	Entry(nil, "image: docker.io/library/redis:6.2", "ImageTooOld spec.image"),
	Entry(nil, "image: valkey/valkey:8.1, containers: [{name: server, image: valkey/valkey:9.0}]"),
	Entry(nil, "containers: [{name: server, image: valkey/valkey:8.1}]", "ImageTooOld spec.containers[0].image"),

	Entry(nil, "resources: {limits: {memory: 1Gi}}, config: {maxmemory: 1023mb}"),
	Entry(nil, "resources: {limits: {memory: 1G}}, config: {MaxMemory: 1000MB}", "MaxMemoryAboveLimit spec.config[MaxMemory]"),
	Entry(nil, "resources: {limits: {memory: 1Gi}}, config: {maxmemory: 2gb}, containers: [{name: server, resources: {limits: {memory: 3Gi}}}]"),
	Entry(nil, `resources: {limits: {memory: "0"}}, config: {maxmemory: 2gb}`),
	Entry(nil, `resources: {limits: {memory: "1e99"}}, config: {maxmemory: 2gb}`),
)

const hostSpread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule}]"

var _ = DescribeTable("the pods of a cluster", func(spec string, places ...string) { expectPlaces(admission.Cluster, spec, places) }, describePlaces,
	Entry(nil, `podLabels: {valkey.io/shard-index: "0"}`, "OwnedPodMetadata spec.podLabels[valkey.io/shard-index]"),
	Entry(nil, "scheduling: {priorityClassName: A, nodeSelector: {a: b c}}",
		"InvalidReference spec.scheduling.priorityClassName", "InvalidPlacement spec.scheduling.nodeSelector[a]"),
	Entry(nil, "scheduling: {node: {spread: {shard: {mode: Required}, pods: {mode: Preferred}}}, "+hostSpread+"}"),
	Entry(nil, "scheduling: {node: {spread: {primaries: {mode: Required}}}, "+hostSpread+"}", "SpreadConflict spec.scheduling.topologySpreadConstraints[0].whenUnsatisfiable"),
	Entry(nil, "scheduling: {node: {spread: {primaries: {mode: Preferred}, pods: {mode: Preferred}}}}", "SpreadConflict spec.scheduling.node.spread.pods.mode"),
	Entry(nil, "scheduling: {zone: {spread: {shard: {mode: Required}, primaries: {mode: Preferred}, pods: {mode: Required}}}}", "SpreadConflict spec.scheduling.zone.spread.pods.mode"),
	Entry(nil, "scheduling: {zone: {spread: {shard: {mode: Preferred}}}, topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]}",
		"SpreadConflict spec.scheduling.topologySpreadConstraints[0].whenUnsatisfiable"),
	Entry(nil, "scheduling: {zone: {pinning: {zones: [a, b, a]}, spread: {shard: {mode: Disabled}, pods: {mode: Preferred}}}, nodeSelector: {topology.kubernetes.io/zone: a}}",
		"PinningConflict spec.scheduling.zone.pinning.zones[2]", "PinningConflict spec.scheduling.zone.spread.pods.mode",
		"PinningConflict spec.scheduling.nodeSelector[topology.kubernetes.io/zone]"),
	Entry(nil, "networking: {clusterDomain: Corp.Example.}"),
	Entry(nil, "networking: {clusterDomain: a..b}", "InvalidHostname spec.networking.clusterDomain"),
	Entry(nil, "networking: {discovery: {preferredEndpointType: Hostname}, clusterDomain: "+strings.Repeat("a.", 120)+"a}", "InvalidHostname spec.networking.clusterDomain"),
	Entry(nil, "networking: {tls: {certificates: {server: {issuerRef: {name: ca, kind: AWSPCAIssuer, group: awspca.cert-manager.io}}}}}"),
	Entry(nil, "networking: {tls: {certificates: {server: {secretName: A, issuerRef: {name: ca, kind: clusterissuer}}}}}",
		"ImpossibleReference spec.networking.tls.certificates.server.secretName", "ImpossibleReference spec.networking.tls.certificates.server.issuerRef.kind"),
)

var _ = DescribeTable("the pod of a node", func(spec string, places ...string) { expectPlaces(admission.Node, spec, places) }, describePlaces,
	Entry(nil, "tolerations: [{operator: Exists}, {key: a, effect: Never}]", "InvalidPlacement spec.tolerations[1].effect"),
	Entry(nil, "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}",
		"UnmatchablePlacement spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"),
	Entry(nil, "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}, {matchExpressions: [{key: a, operator: Gt, values: [b]}]}]}}}",
		"UnmatchablePlacement spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[1].matchExpressions[0].values[0]"),
	Entry(nil, "usersACLSecretName: A, serverConfigMapName: A, peers: {serviceName: a.b, count: 1}, announceHostname: a_b",
		"ImpossibleReference spec.usersACLSecretName", "ImpossibleReference spec.serverConfigMapName",
		"ImpossibleReference spec.peers.serviceName", "InvalidHostname spec.announceHostname"),
)

var _ = Describe("a fault in a container", func() {
	It("may move in its list once stored, but not multiply", func() {
		stored := admission.Node("v1alpha2", "containers: [{name: A, image: a}]")
		Expect(admission.Review(stored, admission.Node("v1alpha2", "containers: [{name: b, image: a}, {name: A, image: a}]")).Refused).To(BeEmpty())
		Expect(admission.Review(stored, admission.Node("v1alpha2", "containers: [{name: B, image: a}, {name: A, image: a}]")).Refused).To(HaveLen(1))
	})

	It("repeats no password", func() {
		faults := admission.Review(nil, admission.Node("v1alpha2", `containers: [{name: server, command: ["valkey-server --requirepass hunter2"],
			env: [{name: A=hunter2}, {name: B, value: hunter2, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]}]`)).Refused
		Expect(faults).To(HaveLen(3))
		Expect(fmt.Sprint(faults)).NotTo(ContainSubstring("hunter2"))
	})
})
