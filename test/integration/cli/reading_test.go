package cli_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

const (
	typeMeta = "apiVersion: valkey.io/v1alpha2\nkind: ValkeyCluster\n"
	jsonMeta = `{"apiVersion": "valkey.io/v1alpha2", "kind": "ValkeyCluster", "metadata": {"name": "c"}, `
)

// cluster is a manifest with the given lines under spec.
func cluster(lines ...string) string {
	return typeMeta + "metadata: {name: c}\nspec:\n  " + strings.Join(lines, "\n  ") + "\n"
}

func with(lines ...string) string { return cluster(append([]string{"shards: 3"}, lines...)...) }

// grace shows how a number is read: 15 is the least that is accepted.
func grace(value string) string { return with("terminationGracePeriodSeconds: " + value) }

func metadata(members string) string {
	return typeMeta + "metadata: {" + members + "}\nspec: {shards: 3}\n"
}

func jsonCluster(spec string) string { return jsonMeta + `"spec": {` + spec + "}}\n" }

func list(items ...string) string {
	return "apiVersion: v1\nkind: List\nitems:\n- " + strings.Join(items, "- ")
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	return encoded
}

// input is a file, validate's verdict on it, and whether kubectl apply takes it.
type input struct {
	name, text, verdict string
	applies             bool
}

func accepted(name, text string) input   { return input{name, text, "accepted", true} }
func refused(name, text string) input    { return input{name, text, "refused", false} }
func unreadable(name, text string) input { return input{name, text, "unreadable", false} }

// lossy is a file of which kubectl drops a part in silence. Only here do the two differ.
func lossy(name, text string) input { return input{name, text, "unreadable", true} }

var inputs = []input{
	accepted("octal 017", grace("017")),
	refused("octal 016", grace("016")),
	accepted("018, which is a float", grace("018")),
	accepted("hexadecimal", grace("0xF")),
	refused("underscores", grace("1_4")),
	accepted("15.0", grace("15.0")),
	accepted("1e3", grace("1e3")),
	refused("15.5", grace("15.5")),
	refused("base 60", grace("1:30")),
	refused("a number in quotes", grace(`"30"`)),
	accepted("a tag", grace(`!!int "30"`)),
	refused("past 64 bits", grace("99999999999999999999")),
	refused("past 32 bits", with("replicas: 4294967297")),
	unreadable("infinity", grace(".inf")),
	accepted("yes, on and y as booleans", with("paused: y", "exporter: {enabled: Off}", "config: {appendonly: on, lazyfree-lazy-expire: yes}")),
	refused("yes in quotes for a boolean", with(`paused: "yes"`)),
	refused("no for a string", with("scheduling: {nodeSelector: {country: no}}")),
	refused("1.0 for a string", with("podLabels: {version: 1.0}")),
	accepted("a date for a string", with("podLabels: {since: 2024-01-02}")),
	accepted("1.0 in config", with("config: {hz: 10.0, maxclients: 1e3}")),
	refused("a fraction for a quantity", with("resources: {limits: {cpu: 0.5}}")),
	accepted("keys that are not strings", with("podLabels: {1: a, yes: b, 1.5: c, 010: d}")),
	refused("y as a key", with("y: 1")),
	unreadable("a null key", with("podLabels: {~: a}")),

	accepted("null fields, known or not", with("image:", "affinity: ~", "nonsense: null", "podLabels: {a: null}", "config: {save: null}")),
	refused("a null for a required field", cluster("shards:")),
	refused("a null item", with("users: [null]")),
	refused("a null spec", typeMeta+"metadata: {name: c}\nspec:\n"),
	refused("an unknown field", with("replcas: 1")),
	refused("a field in another case", with("Replicas: 1")),
	refused("an unknown field in status", with()+"status: {nonsense: 1}\n"),
	accepted("a status that breaks the schema", with()+"status: {state: Nonsense}\n"),
	refused("one list key twice", with("users: [{name: a, nopass: true}, {name: a, nopass: true}]")),

	refused("a bad name", metadata("name: C_")),
	refused("a number for a name", metadata("name: 123")),
	refused("no name", metadata("")),
	refused("an unknown field in metadata", metadata("name: c, lables: {a: b}")),
	refused("a number for a label", metadata("name: c, labels: {a: 1}")),
	refused("a boolean for an annotation", metadata("name: c, annotations: {a: true}")),
	refused("a bad label", metadata("name: c, labels: {a: b c}")),
	refused("an owner without a UID", metadata("name: c, ownerReferences: [{apiVersion: v1, kind: Pod, name: p}]")),
	accepted("an export", metadata(`name: c, uid: u, resourceVersion: "7", generation: 3, creationTimestamp: 2024-01-02T03:04:05Z, labels: {a: null}`)),
	refused("an unknown version", strings.Replace(with(), "v1alpha2", "v1", 1)),
	refused("no group", strings.Replace(with(), "valkey.io/", "", 1)),
	refused("a misspelt kind", strings.Replace(with(), "Cluster", "Custer", 1)),

	accepted("an alias", with("podLabels: &l {a: b}", "scheduling: {nodeSelector: *l}")),
	refused("an anchor in a field of its own", "x-base: &b {shards: 3}\n"+cluster("<<: *b")),
	accepted("a key after a merge key wins", cluster("<<: {shards: 0}", "shards: 3")),
	refused("a merge key after a key wins", cluster("shards: 3", "<<: {shards: 0}")),
	accepted("the first of several merges wins", cluster("<<: [{shards: 3}, {shards: 0}]")),
	unreadable("an anchor of another document", with("podLabels: &l {a: b}")+"---\n"+with("podLabels: *l")),

	accepted("UTF-16", utf16("---\n"+with())),
	refused("UTF-16 with a fault in the second document", utf16(with()+"---\n"+grace("14"))),
	accepted("a mark, Latin-1 and empty documents", "---\n---\n# caf\xe9\n---\n\ufeff"+with()+"...\n--- # end"),
	unreadable("a mark that kubectl takes for text", "---\n\ufeff"+with()),
	accepted("a mark before JSON", "\ufeff"+jsonCluster(`"shards": 3.0`)),
	refused("a JSON stream", jsonCluster(`"shards": 3`)+jsonCluster(`"shards": 3`)+jsonCluster(`"shards": 0`)),
	refused("JSON and then YAML", jsonCluster(`"shards": 3`)+"---\n"+grace("14")),
	unreadable("a JSON stream and then YAML", jsonCluster(`"shards": 3`)+jsonCluster(`"shards": 3`)+"---\n"+with()),
	accepted("JSON with a last comma", jsonCluster(`"shards": 3,`)),
	unreadable("a JSON array", "["+jsonCluster(`"shards": 3`)+"]"),
	accepted("a List", list(jsonCluster(`"shards": 3`), "{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}\n")),
	refused("a List with a fault", list(jsonCluster(`"shards": 0`))),
	refused("a typed list", "apiVersion: valkey.io/v1alpha2\nkind: ValkeyClusterList\nitems:\n- {metadata: {name: c}, spec: {shards: 0}}\n"),
	unreadable("content after a separator", "--- "+jsonCluster(`"shards": 3`)),
	unreadable("a comment against the first separator", "---# c\n"+with()),
	unreadable("a directive", "%YAML 1.1\n---\n"+with()),
	unreadable("a tab", typeMeta+"metadata:\n\tname: c\n"),

	lossy("a duplicate key", cluster("shards: 0", "shards: 3")),
	lossy("content after the end of a document", with()+"...\n"+grace("14")),
}

var _ = Describe("validate reads a file as kubectl apply does", Ordered, ContinueOnFailure, func() {
	paths := make([]string, len(inputs))
	var reports map[string]fileReport
	BeforeAll(func(ctx SpecContext) {
		directory := GinkgoT().TempDir()
		for i, in := range inputs {
			paths[i] = writeFile(directory, fmt.Sprintf("%d.yaml", i), in.text)
		}
		reports = validateDirectory(ctx, directory)
	})

	for i, in := range inputs {
		It(in.verdict+": "+in.name, func(ctx SpecContext) {
			output, err := server.Kubectl(ctx, "", "apply", "-n", newNamespace(ctx), "-f", paths[i])
			GinkgoWriter.Printf("kubectl: %s\nvalidate: %v\n", output.Stderr, reports[paths[i]])
			Expect(err == nil).To(Equal(in.applies))
			Expect(reports[paths[i]].Verdict).To(Equal(in.verdict))
		})
	}
})
