package conversion_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

// The members that the manifests are made of.
const (
	shards    = `shards: 3`
	affinity  = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}`
	placement = `nodeSelector: {disk: ssd}, tolerations: [{key: a, operator: Exists}]`
	nested    = `scheduling: {` + affinity + `, ` + placement + `}`
	nestedCut = `scheduling: {` + placement + `}`
	oldTLS    = `tls: {certificate: {secretName: s}}`
	midTLS    = `networking: {` + oldTLS + `}`
	nodeTLS   = `tls: {certificates: {server: {secretName: s}}}`
	newTLS    = `networking: {` + nodeTLS + `}`
	oldBudget = `podDisruptionBudget: Disabled`
	newBudget = `podDisruptionBudget: {mode: Disabled}`
)

// The specs that the stored clusters start with, and move to.
var (
	flatSpec      = []string{shards, affinity, placement, oldTLS, oldBudget}
	flatCutSpec   = []string{shards, placement, oldTLS, oldBudget}
	nestedSpec    = []string{shards, nested, newTLS, newBudget}
	nestedCutSpec = []string{shards, nestedCut, newTLS, newBudget}
)

// subject is one object and the way its owner applies it.
type subject struct {
	kind, name string
	serverSide bool
}

func (s subject) kubectl(ctx context.Context, verb, apiVersion string, spec []string) (apiserver.Output, error) {
	return server.Kubectl(ctx, manifest(apiVersion, s.kind, s.name, spec...), verb, "-f", "-", fmt.Sprint("--server-side=", s.serverSide))
}

func (s subject) apply(ctx context.Context, apiVersion string, spec ...string) apiserver.Output {
	GinkgoHelper()
	output, err := s.kubectl(ctx, "apply", apiVersion, spec)
	Expect(err).NotTo(HaveOccurred())
	return output
}

// settle applies a manifest and proves that it then shows no diff, and that applying it again changes nothing.
func (s subject) settle(ctx context.Context, apiVersion string, spec ...string) {
	GinkgoHelper()
	s.apply(ctx, apiVersion, spec...)
	before := s.stored(ctx)
	Expect(s.kubectl(ctx, "diff", apiVersion, spec)).Error().NotTo(HaveOccurred())
	s.apply(ctx, apiVersion, spec...)
	after := s.stored(ctx)
	Expect(after["spec"]).To(Equal(before["spec"]))
	Expect(after.Get("metadata.generation")).To(Equal(before.Get("metadata.generation")))
}

func (s subject) refused(ctx context.Context, text, apiVersion string, spec ...string) {
	GinkgoHelper()
	before := s.stored(ctx)
	output, err := s.kubectl(ctx, "apply", apiVersion, spec)
	Expect(err).To(HaveOccurred())
	Expect(output.Stderr).To(MatchRegexp(`(?s)is invalid.*\Q%s\E`, text))
	Expect(s.stored(ctx)["spec"]).To(Equal(before["spec"]))
}

func (s subject) stored(ctx context.Context) conversion.Object { return read(ctx, v2, s.kind, s.name) }

func (s subject) patch(ctx context.Context, apiVersion, patch string) error {
	return server.Client.Patch(ctx, reference(apiVersion, s.kind, s.name), client.RawPatch(types.MergePatchType, []byte(patch)))
}

// operate leaves the managers that a real object has: upstream's operator in v1alpha1, and ours in v1alpha2.
func (s subject) operate(ctx context.Context) {
	GinkgoHelper()
	Expect(s.patch(ctx, v1, `{"metadata":{"labels":{"seen-by":"upstream"}}}`)).To(Succeed())
	status := reference(v2, s.kind, s.name)
	status.Object["status"] = map[string]any{"observedGeneration": int64(1)}
	Expect(server.Client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(status), client.FieldOwner("operator"))).To(Succeed())
	Expect(s.patch(ctx, v2, `{"metadata":{"finalizers":["example.com/hold"]}}`)).To(Succeed())
}

// row is one thing that a user does after the upgrade, to a cluster stored with flatSpec.
type row struct {
	name string
	run  func(context.Context, subject)
}

var rows = []row{
	{"re-applies unchanged", func(ctx context.Context, s subject) {
		s.settle(ctx, v1, flatSpec...)
		Expect(s.stored(ctx)).To(holding(nestedSpec...))
		Expect(s.stored(ctx).Get("metadata.generation")).To(BeEquivalentTo(1))
		if s.serverSide { // client-side apply sends nothing for an unchanged manifest
			Expect(s.apply(ctx, v1, flatSpec...).Stderr).To(MatchRegexp(`Warning: spec.affinity: .*spec.scheduling.affinity`))
		}
	}},
	{"scales with the flat manifest", func(ctx context.Context, s subject) {
		Expect(s.apply(ctx, v1, append(slices.Clone(flatSpec), "replicas: 2")...).Stderr).To(MatchRegexp(`Warning: spec.affinity: .*spec.scheduling.affinity`))
		Expect(s.stored(ctx)).To(holding("replicas: 2", nested, newTLS, newBudget))
	}},
	{"removes affinity from the flat manifest", func(ctx context.Context, s subject) {
		s.settle(ctx, v1, flatCutSpec...)
		Expect(s.stored(ctx)).To(holding(nestedCutSpec...))
	}},
	{"removes every flat field", func(ctx context.Context, s subject) {
		s.apply(ctx, v1, shards, oldTLS, oldBudget)
		Expect(s.stored(ctx)).To(holding("scheduling: null", newTLS, newBudget))
	}},
	{"goes on to v1alpha2 with server-side apply", func(ctx context.Context, s subject) {
		s.serverSide = true
		s.apply(ctx, v1, flatSpec...)
		s.apply(ctx, v2, nestedCutSpec...)
		Expect(s.stored(ctx)).To(holding(nestedCutSpec...))
	}},
	{"changes a flat value", func(ctx context.Context, s subject) {
		s.refused(ctx, "spec.scheduling.nodeSelector", v1, shards, affinity, strings.Replace(placement, "ssd", "hdd", 1), oldTLS, oldBudget)
	}},
	{"moves to nested v1alpha1, and cannot go back", func(ctx context.Context, s subject) {
		s.settle(ctx, v1, nestedSpec...)
		Expect(s.stored(ctx)).To(holding(nestedSpec...))
		Expect(read(ctx, v1, cluster, s.name)).To(holding(nested, newTLS, newBudget, "affinity: null, nodeSelector: null, tolerations: null, tls: null"))
		s.refused(ctx, "spec.scheduling.affinity", v1, flatSpec...)
	}},
	{"moves to nested v1alpha1, also removing affinity", func(ctx context.Context, s subject) {
		s.settle(ctx, v1, nestedCutSpec...)
		Expect(s.stored(ctx)).To(holding(nestedCutSpec...))
	}},
	{"moves straight to v1alpha2, then removes affinity", func(ctx context.Context, s subject) {
		s.apply(ctx, v2, nestedSpec...)
		Expect(s.stored(ctx)).To(holding(nestedSpec...), "the first apply must already keep everything")
		s.settle(ctx, v2, nestedSpec...)
		s.settle(ctx, v2, nestedCutSpec...)
		Expect(s.stored(ctx)).To(holding(nestedCutSpec...))
	}},
	{"moves straight to v1alpha2, and goes back", func(ctx context.Context, s subject) {
		s.apply(ctx, v2, nestedSpec...)
		s.apply(ctx, v1, flatSpec...)
		Expect(s.stored(ctx)).To(holding(nestedSpec...))
	}},
	{"moves to v1alpha2, also removing affinity", func(ctx context.Context, s subject) {
		s.apply(ctx, v2, nestedCutSpec...)
		if s.serverSide {
			Expect(s.stored(ctx)).To(holding(nestedCutSpec...))
		} else { // a documented limit: kubectl asks to remove the flat path, which v1alpha2 does not have
			Expect(s.stored(ctx)).To(holding(nestedSpec...))
		}
	}},
	{"moves TLS through both newer spellings", func(ctx context.Context, s subject) {
		for _, tls := range []string{midTLS, newTLS} {
			s.settle(ctx, v1, shards, affinity, placement, tls, oldBudget)
			Expect(s.stored(ctx)).To(holding(nestedSpec...))
		}
	}},
	{"bumps apiVersion and leaves the flat fields", func(ctx context.Context, s subject) {
		s.refused(ctx, "spec.scheduling.affinity", v2, shards, affinity, placement, newTLS, newBudget)
	}},
	{"moves to v1alpha2 and adds a flat field", func(ctx context.Context, s subject) {
		s.refused(ctx, "spec.scheduling.priorityClassName", v2, append(slices.Clone(nestedSpec), "priorityClassName: high")...)
	}},
}

var modes = map[bool]string{false: "client-side", true: "server-side"}

var _ = Describe("after an upgrade", Ordered, ContinueOnFailure, func() {
	stored := map[bool]string{}
	// storedSubject has a cluster with flatSpec applied before the upgrade.
	storedSubject := func(name string, serverSide bool) subject {
		s := subject{kind: cluster, name: name + "-" + modes[serverSide], serverSide: serverSide}
		stored[serverSide] += manifest(v1, cluster, s.name, flatSpec...)
		return s
	}

	BeforeAll(func(ctx SpecContext) {
		startLegacyServer(ctx)
		for serverSide, manifests := range stored {
			Expect(server.Kubectl(ctx, manifests, "apply", "-f", "-", fmt.Sprint("--server-side=", serverSide))).Error().NotTo(HaveOccurred())
		}
		Expect(server.Install(ctx)).To(Succeed())
		startOperator(ctx, apiserver.OperatorOptions{})
	})

	for _, serverSide := range []bool{false, true} {
		Describe("a user of "+modes[serverSide]+" apply", func() {
			untouched := storedSubject("untouched", serverSide)
			It("re-applies unchanged before the operator has written", func(ctx SpecContext) {
				Expect(server.StoredVersions(ctx, "valkeyclusters")).To(HaveKeyWithValue("default/"+untouched.name, v1))
				rows[0].run(ctx, untouched)
			})

			for i, r := range rows {
				s := storedSubject(fmt.Sprint("row", i), serverSide)
				It(r.name, func(ctx SpecContext) {
					s.operate(ctx)
					Expect(server.StoredVersions(ctx, "valkeyclusters")).To(HaveKeyWithValue("default/"+s.name, v2))
					r.run(ctx, s)
				})
			}

			It("keeps false, 0 and empty values in both versions", func(ctx SpecContext) {
				spec := []string{shards, `replicas: 0, paused: false, exporter: {enabled: false, args: []}, containers: [], podSecurityContext: {}`,
					`scheduling: {tolerations: [], nodeSelector: {}}, config: {io-threads: 4, appendonly: false, save: "", maxmemory: 0}`,
					`users: [{name: a, enabled: false, nopass: false, resetpass: false, keys: {readOnly: []}}]`}
				for i, version := range []string{v1, v2} {
					s := subject{kind: cluster, name: fmt.Sprintf("zero%d-%s", i, modes[serverSide]), serverSide: serverSide}
					s.settle(ctx, version, spec...)
					Expect(read(ctx, v1, cluster, s.name)).To(holding(spec...))
					Expect(read(ctx, v2, cluster, s.name)).To(holding(spec...))
				}
			})

			It("moves a node from its old spelling to v1alpha2", func(ctx SpecContext) {
				s := subject{kind: node, name: "node-" + modes[serverSide], serverSide: serverSide}
				s.apply(ctx, v1, placement, oldTLS, "serverConfigHash: abc")
				s.operate(ctx)
				s.settle(ctx, v1, placement, oldTLS, "serverConfigHash: abc")
				Expect(read(ctx, v1, node, s.name)).To(holding(placement, oldTLS, "serverConfigHash: abc"))
				s.settle(ctx, v1, placement, oldTLS)
				Expect(read(ctx, v1, node, s.name)).To(holding("serverConfigHash: null"))
				s.apply(ctx, v2, placement, nodeTLS)
				Expect(s.stored(ctx)).To(holding(placement, nodeTLS))
			})
		})
	}

	DescribeTable("server-side apply cannot hide a legacy field by changing version",
		func(ctx SpecContext, kind, name, from string, before []string, to string, after []string, path string) {
			s := subject{kind: kind, name: name, serverSide: true}
			s.apply(ctx, from, before...)
			s.operate(ctx)
			s.refused(ctx, path+`: "kubectl" applies this field`, to, after...)
		},
		Entry("a rollback to flat fields", cluster, "hide1", v2, nestedSpec, v1, flatSpec, "spec.affinity"),
		Entry("a rollback to spec.tls", cluster, "hide2", v2, nestedSpec, v1, []string{shards, nested, oldTLS}, "spec.tls"),
		Entry("a rollback to networking.tls.certificate", cluster, "hide3", v2, nestedSpec, v1, []string{shards, midTLS}, "spec.networking.tls.certificate"),
		Entry("a rollback to a node's tls.certificate", node, "hide4", v2, []string{nodeTLS}, v1, []string{oldTLS}, "spec.tls.certificate"),
		Entry("a bumped apiVersion over spec.tls", cluster, "hide5", v1, []string{shards, oldTLS}, v2, []string{shards, oldTLS}, "spec.tls"),
	)

	patched := storedSubject("patched", false)
	It("refuses a patch that would replace a flat map, or extend the marker", func(ctx SpecContext) {
		Expect(patched.patch(ctx, v1, `{"spec":{"scheduling":{"nodeSelector":{"b":"c"}}}}`)).To(MatchError(ContainSubstring("with another value")))
		Expect(patched.patch(ctx, v2, `{"metadata":{"annotations":{"`+conversion.AnnotationMarker+`":"spec.affinity,spec.priorityClassName"}}}`)).
			To(MatchError(ContainSubstring("only the operator adds to this annotation")))
	})

	exported := storedSubject("exported", true)
	It("restores a v1alpha2 export, whose flat manifest then still applies", func(ctx SpecContext) {
		export, err := server.Kubectl(ctx, "", "get", "vkc", exported.name, "-o", "yaml", "--show-managed-fields")
		Expect(err).NotTo(HaveOccurred())
		Expect(server.Client.Delete(ctx, reference(v2, cluster, exported.name))).To(Succeed())
		Expect(server.Kubectl(ctx, export.Stdout, "create", "-f", "-")).Error().NotTo(HaveOccurred())
		exported.apply(ctx, v1, flatSpec...)
		Expect(exported.stored(ctx)).To(holding(nestedSpec...))
	})

	It("keeps what only v1alpha2 added when a write comes through v1alpha1", func(ctx SpecContext) {
		s := subject{kind: cluster, name: "added"}
		s.apply(ctx, v1, shards, oldTLS)
		Expect(s.patch(ctx, v2, `{"spec":{"paused":true,"networking":{"tls":{"certificates":{"server":{"issuerRef":{"name":"ca"}}}}}}}`)).To(Succeed())
		Expect(s.patch(ctx, v1, `{"spec":{"shards":4}}`)).To(Succeed())
		Expect(s.stored(ctx)).To(holding(`shards: 4, paused: true, networking: {tls: {certificates: {server: {secretName: s, issuerRef: {name: ca}}}}}`))
	})
})
