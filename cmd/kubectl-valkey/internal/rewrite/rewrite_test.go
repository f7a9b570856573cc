package rewrite_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/rewrite"
)

func TestRewrite(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Rewrite")
}

const (
	cluster = "apiVersion: valkey.io/v1alpha1\nkind: ValkeyCluster\n"
	node    = "apiVersion: valkey.io/v1alpha1\nkind: ValkeyNode\n"
)

func migrate(text string) rewrite.Result {
	GinkgoHelper()
	file := manifest.Parse("f", []byte(text))
	Expect(file.Problems).To(BeEmpty(), text)
	return rewrite.File(file)
}

var _ = DescribeTable("the text of a migrated manifest", func(before, after string) {
	after = strings.ReplaceAll(after, "v1alpha1", "v1alpha2")
	for _, eol := range []string{"\n", "\r\n"} {
		result := migrate(strings.ReplaceAll(before, "\n", eol))
		Expect(result.Refusals).To(BeEmpty())
		Expect(result.Text).To(Equal(strings.ReplaceAll(after, "\n", eol)))
		Expect(migrate(result.Text).Text).To(Equal(result.Text))
	}
},
	Entry("keeps quotes, four spaces and a missing last line break",
		"apiVersion: 'valkey.io/v1alpha1'\nkind: ValkeyCluster\nspec:\n    priorityClassName: a\n    tolerations: []",
		"apiVersion: 'valkey.io/v1alpha1'\nkind: ValkeyCluster\nspec:\n    scheduling:\n        priorityClassName: a\n        tolerations: []"),
	Entry("joins a scheduling that comes later",
		cluster+"spec:\n  # why\n  nodeSelector: {a: b} # here\n  scheduling:\n      zone: {}\n\n  # next\n  shards: 1\n",
		cluster+"spec:\n  scheduling:\n      zone: {}\n      # why\n      nodeSelector: {a: b} # here\n\n  # next\n  shards: 1\n"),
	Entry("opens a scheduling in brackets",
		cluster+"spec:\n  scheduling: {zone: {a: b}, \"x\":1} # c\n  nodeSelector:\n    a: b\n",
		cluster+"spec:\n  scheduling: # c\n    zone: {a: b}\n    \"x\": 1\n    nodeSelector:\n      a: b\n"),
	Entry("fills an empty or null parent",
		cluster+"spec:\n  scheduling: {}\n  networking: ~ # c\n  tolerations: []\n  tls: {}\n",
		cluster+"spec:\n  scheduling:\n    tolerations: []\n  networking: # c\n    tls: {}\n"),
	Entry("drops a null field and keeps its comments",
		cluster+"spec:\n  affinity: # none\n    # podAffinity: {}\n  shards: 1\n  tls:\n    certificate:\n",
		cluster+"spec:\n  # none\n  # podAffinity: {}\n  shards: 1\n  networking:\n    tls:\n      {}\n"),
	Entry("drops an older spelling that repeats today's",
		cluster+"spec:\n  nodeSelector:\n    a: \"#b\" # c\n  scheduling:\n    nodeSelector: {a: \"#b\"}\n",
		cluster+"spec:\n  # c\n  scheduling:\n    nodeSelector: {a: \"#b\"}\n"),
	Entry("moves block scalars and brackets over several lines",
		cluster+"spec:\n  priorityClassName: >-\n    a\n\n    # b\n  tolerations: [\n    {key: a}, # c\n  ]\n  shards: 1\n",
		cluster+"spec:\n  scheduling:\n    priorityClassName: >-\n      a\n\n      # b\n    tolerations: [\n      {key: a}, # c\n    ]\n  shards: 1\n"),
	Entry("stays on one line",
		cluster+"spec: {nodeSelector: {a: b}, shards: 1, podDisruptionBudget: \"Disabled\", tolerations: []}\n",
		cluster+"spec: {scheduling: {nodeSelector: {a: b}, tolerations: []}, shards: 1, podDisruptionBudget: {mode: Disabled}}\n"),
	Entry("keeps JSON with tabs as JSON",
		"{\n\t\"apiVersion\": \"valkey.io/v1alpha1\",\n\t\"kind\": \"ValkeyCluster\",\n\t\"spec\": {\n\t\t\"nodeSelector\": {\n\t\t\t\"a\": \"\\ud83d\\ude00\"\n\t\t},\n"+
			"\t\t\"podDisruptionBudget\": \"Managed\",\n\t\t\"tolerations\": []\n\t}\n}\n",
		"{\n\t\"apiVersion\": \"valkey.io/v1alpha1\",\n\t\"kind\": \"ValkeyCluster\",\n\t\"spec\": {\n\t\t\"scheduling\": {\n\t\t\t\"nodeSelector\": {\n\t\t\t\t\"a\": \"\\ud83d\\ude00\"\n\t\t\t},\n"+
			"\t\t\t\"tolerations\": []\n\t\t},\n\t\t\"podDisruptionBudget\": {\"mode\": \"Cluster\"}\n\t}\n}\n"),
	Entry("renames v0.5.0's certificate",
		cluster+"spec:\n  networking:\n    tls:\n      certificate:\n        secretName: s\n",
		cluster+"spec:\n  networking:\n    tls:\n      certificates:\n        server:\n          secretName: s\n"),
	Entry("keeps a node's hash as an annotation",
		node+"metadata: {name: n}\nspec:\n  serverConfigHash: abc\n  nodeSelector: {}\n",
		node+"metadata: {name: n, annotations: {valkey.io/legacy-server-config-hash: \"abc\"}}\nspec:\n  nodeSelector: {}\n"),
	Entry("takes out the marker",
		cluster+"metadata:\n  name: c\n  annotations:\n    valkey.io/legacy-fields: spec.tls\n", cluster+"metadata:\n  name: c\n"),
	Entry("rewrites a spec that two items share once",
		"kind: List\nitems:\n- apiVersion: &v valkey.io/v1alpha1\n  kind: ValkeyCluster\n  spec: &s\n    tolerations: []\n- {apiVersion: *v, kind: ValkeyCluster, spec: {<<: *s, shards: 2}}\n",
		"kind: List\nitems:\n- apiVersion: &v valkey.io/v1alpha1\n  kind: ValkeyCluster\n  spec: &s\n    scheduling:\n      tolerations: []\n- {apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster, spec: {<<: *s, shards: 2}}\n"),
	Entry("moves an alias",
		cluster+"metadata:\n  labels: &l {a: b}\nspec:\n  nodeSelector: *l\n", cluster+"metadata:\n  labels: &l {a: b}\nspec:\n  scheduling:\n    nodeSelector: *l\n"),
	Entry("rewrites a typed list",
		"apiVersion: valkey.io/v1alpha1\nkind: ValkeyClusterList\nitems:\n- spec: {tolerations: []}\n",
		"apiVersion: valkey.io/v1alpha1\nkind: ValkeyClusterList\nitems:\n- spec: {scheduling: {tolerations: []}}\n"),
	Entry("renames replicasPerShard, and takes labels and annotations out of podMetadata in their order",
		cluster+"spec:\n  replicasPerShard: 1 # each\n  # pods\n  podMetadata:\n    # ours\n    labels:\n      a: b\n    annotations: {c: d} # theirs\n\n  shards: 1\n",
		cluster+"spec:\n  replicas: 1 # each\n  # pods\n  # ours\n  podLabels:\n    a: b\n  podAnnotations: {c: d} # theirs\n\n  shards: 1\n"),
	Entry("opens a node's podMetadata in brackets", node+"spec:\n  podMetadata: {labels: {a: b}}\n", node+"spec:\n  podLabels: {a: b}\n"),
	Entry("gives users today's shape, with no flag at its default",
		cluster+"spec:\n  acl: # who\n    users:\n    - state: 'Disabled' # off\n      name: a\n      password:\n        type: Any # open\n"+
			"    - password:\n        type: Secret\n        secret:\n          name: s\n      name: b\n    - name: c\n      password: {type: Disabled}\n",
		cluster+"spec:\n  # who\n  users:\n  - enabled: false # off\n    name: a\n    nopass: true # open\n"+
			"  - passwordSecret:\n      name: s\n    name: b\n  - name: c\n    resetpass: true\n"),
	Entry("keeps users on one line",
		cluster+"spec: {acl: {users: [{name: a, password: {type: Any, secret: {name: s}}, state: Enabled}, {name: b, password: {}}]}, shards: 1}\n",
		cluster+"spec: {users: [{name: a, nopass: true, passwordSecret: {name: s}, enabled: true}, {name: b}], shards: 1}\n"),
	Entry("keeps users in JSON as JSON",
		`{"apiVersion": "valkey.io/v1alpha1", "kind": "ValkeyCluster", "spec": {
  "acl": {
    "users": [
      {
        "state": "Enabled",
        "password": {
          "type": "Any"
        }
      }
    ]
  }
}}`, `{"apiVersion": "valkey.io/v1alpha1", "kind": "ValkeyCluster", "spec": {
  "users": [
    {
      "enabled": true,
      "nopass": true
    }
  ]
}}`),
	Entry("leaves unknown fields and values where they are",
		cluster+"spec:\n  acl:\n    x: 1\n    users:\n    - state: Gone\n      password:\n        secret: {name: s}\n        type: Other\n",
		cluster+"spec:\n  acl:\n    x: 1\n  users:\n  - state: Gone\n    password:\n      type: Other\n    passwordSecret: {name: s}\n"),
	Entry("drops a repeated value, and an empty list of today's",
		cluster+"spec:\n  replicas: 1\n  users: []\n  replicasPerShard: 1\n  acl: {users: [{name: a}]}\n", cluster+"spec:\n  replicas: 1\n  users: [{name: a}]\n"),
	Entry("drops an empty acl.users and an empty podMetadata",
		cluster+"spec:\n  users: [{name: a}]\n  acl: {users: []}\n  podMetadata: {}\n", cluster+"spec:\n  users: [{name: a}]\n"),
	Entry("rewrites what two users share once",
		cluster+"spec: {acl: {users: [&a {name: a, state: Disabled, password: {type: Any}}, {<<: *a, name: b}]}}\n",
		cluster+"spec: {users: [&a {name: a, enabled: false, nopass: true}, {<<: *a, name: b}]}\n"),
	Entry("takes more users than there are rounds",
		cluster+"spec:\n  acl:\n    users:\n"+strings.Repeat("    - state: Enabled\n      password: {type: Any}\n", 200),
		cluster+"spec:\n  users:\n"+strings.Repeat("  - enabled: true\n    nopass: true\n", 200)),
	Entry("keeps bytes that are not UTF-8",
		cluster+"# caf\xe9\nspec: {a: \"\xe9é\", tolerations: []}\n", cluster+"# caf\xe9\nspec: {a: \"\xe9é\", scheduling: {tolerations: []}}\n"),
)

var _ = DescribeTable("a manifest that would change its meaning is refused", func(text string, line int, says string) {
	Expect(migrate(text).Refusals).To(ConsistOf(And(HaveField("Line", line), HaveField("Message", ContainSubstring(says)))))
},
	Entry("both spellings", cluster+"spec:\n  nodeSelector: {a: b}\n  scheduling: {nodeSelector: {a: c}}\n", 4, "spec.scheduling.nodeSelector is set too"),
	Entry("two older spellings", cluster+"spec:\n  tls: {certificate: {secretName: a}}\n  networking: {tls: {certificate: {secretName: b}}}\n", 4, "is set too"),
	Entry("two counts of replicas", cluster+"spec:\n  replicas: 1\n  replicasPerShard: 2\n", 5, "spec.replicas is set too"),
	Entry("two lists of users", cluster+"spec:\n  users: [{name: a}]\n  acl: {users: [{name: b}]}\n", 5, "spec.users is set too"),
	Entry("a user in both shapes", cluster+"spec:\n  acl: {users: [{state: Enabled, enabled: false}]}\n", 4, "enabled is set too"),
	Entry("users that conversion would drop", cluster+"spec:\n  acl: {users: [{name: a}, b]}\n", 4, "not a list of mappings"),
	Entry("a password that is an alias", cluster+"spec:\n  acl: {users: [{password: &p {type: Any}}, {password: *p}]}\n", 4, "password comes from an anchor"),
	Entry("a parent of another type", cluster+"spec:\n  scheduling: 1\n  tolerations: []\n", 5, "not a mapping"),
	Entry("a parent that is an alias", cluster+"a: &a {}\nspec:\n  scheduling: *a\n  tolerations: []\n", 6, "scheduling comes from an anchor"),
	Entry("an anchor that another kind uses", "kind: List\nitems:\n- {kind: Pod, spec: &s {tolerations: []}}\n- {apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster, spec: *s}\n",
		3, "items[0].spec.tolerations: rewriting the document would change"),
	Entry("an anchor that would follow its alias", cluster+"spec:\n  nodeSelector: &a {a: b}\n  podLabels: *a\n  scheduling:\n    zone: {}\n", 4, "unknown anchor"),
	Entry("a merged field that would be overridden", cluster+"spec:\n  <<: {tolerations: []}\n  scheduling: {zone: {}}\n", 5, "would change"),
	Entry("an unknown version", "apiVersion: valkey.io/v1\nkind: ValkeyCluster\n", 1, "cannot convert"),
)

var _ = It("warns of older spellings under a new apiVersion", func() {
	text := "apiVersion: valkey.io/v1alpha2\nkind: ValkeyCluster\nspec:\n  tolerations: []\n"
	result := migrate(text)
	Expect(result.Text).To(Equal(text))
	Expect(result.Warnings).To(ConsistOf(HaveField("Line", 4)))
})

var _ = It("joins YAML and JSON streams into one stream", func() {
	Expect(rewrite.Join([]rewrite.Result{migrate(`{"a": 1} {"b": 2}`), migrate("c: 3"), migrate(""), migrate("---\nd: 4\n")})).
		To(Equal("{\"a\": 1}\n---\n{\"b\": 2}\n---\nc: 3\n---\nd: 4\n"))
})

var _ = It("warns that a null, which deletes a field in a patch, is left out", func() {
	patch := "apiVersion: valkey.io/v1alpha1\nkind: ValkeyCluster\nmetadata: {name: c}\nspec:\n  shards: 1\n  nodeSelector: null\n"
	Expect(rewrite.File(manifest.Parse("patch.yaml", []byte(patch))).Warnings).To(ConsistOf(
		HaveField("Message", ContainSubstring("set spec.scheduling.nodeSelector to null"))))
	Expect(migrate(cluster + "spec:\n  acl: null\n").Warnings).To(ConsistOf(HaveField("Message", ContainSubstring("set spec.users to null"))))
})
