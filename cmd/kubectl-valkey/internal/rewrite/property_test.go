package rewrite_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/rewrite"
	"valkey.io/valkey-operator/conversion"
)

// typist makes up legacy objects, and writes them in a mix of styles with numbered comments.
type typist struct {
	*rand.Rand
	unit     string
	comments int
}

func (t *typist) pick(choices ...any) any { return choices[t.IntN(len(choices))] }

type members = map[string]any

// some keeps about two of three options.
func (t *typist) some(options members) members {
	kept := members{}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if t.IntN(3) > 0 {
			kept[name] = options[name]
		}
	}
	return kept
}

func (t *typist) users() []any {
	users := []any{}
	for i := range t.IntN(4) {
		password := t.some(members{"type": t.pick("Secret", "Any", "Disabled"), "secret": members{"name": "s", "keys": []any{"a"}}})
		if t.IntN(8) == 0 {
			password["other"] = "x"
		}
		user := t.some(members{"state": t.pick("Enabled", "Disabled"), "password": t.pick(password, password, password, nil), "permissions": "+get"})
		user["name"] = fmt.Sprint("u", i)
		users = append(users, user)
	}
	return users
}

func (t *typist) object() map[string]any {
	podMetadata := t.some(members{"labels": t.pick(nil, members{"a": "b"}), "annotations": t.pick(members{}, members{"c": "# d"})})
	certificate := members{"certificate": members{"secretName": "s"}}
	kind, options := "ValkeyCluster", members{
		"shards":              3,
		"affinity":            t.pick(nil, members{}, members{"a": members{"b": []any{members{"c": "x # y", "d": "}"}}}}),
		"nodeSelector":        t.pick(members{}, members{"a/b": "it's", "c": `"`}),
		"tolerations":         t.pick([]any{}, []any{members{"key": "a", "value": "b"}, members{"key": "c"}}),
		"priorityClassName":   t.pick("high", "", nil),
		"scheduling":          t.pick(nil, members{}, members{"zone": members{"a": "b"}}, members{"node": members{}, "tolerations": nil}),
		"podDisruptionBudget": t.pick("Managed", "Disabled", members{"mode": "Cluster"}),
		"tls":                 t.pick(certificate, members{"certificate": nil}, members{}),
		"networking":          t.pick(nil, members{}, members{"other": "x"}),
		"replicasPerShard":    t.pick(1, nil),
		"replicas":            t.pick(1, nil),
		"podMetadata":         t.pick(podMetadata, podMetadata, nil),
		"podLabels":           t.pick(nil, members{"a": "b"}),
		"acl":                 t.pick(members{"users": t.users()}, t.some(members{"users": t.users(), "other": "x"})),
		"users":               t.pick(nil, []any{}),
	}
	switch t.IntN(5) {
	case 0:
		options["tls"], options["networking"] = certificate, members{"tls": certificate}
	case 1:
		kind, options = "ValkeyNode", members{"tls": certificate, "serverConfigHash": "a: b", "nodeSelector": members{"a": "b"}, "podMetadata": podMetadata}
	}
	spec := t.some(options)
	metadata := members{"name": "c", "annotations": t.pick(nil, members{}, members{"a": "b"})}
	return members{"apiVersion": conversion.V1alpha1, "kind": kind, "metadata": t.pick(metadata, members{"name": "c"}), "spec": spec}
}

func (t *typist) comment(before string) string {
	if t.IntN(4) > 0 {
		return ""
	}
	t.comments++
	return fmt.Sprintf("%s# comment %d.", before, t.comments)
}

func (t *typist) shuffled(members map[string]any) []string {
	names := slices.Sorted(maps.Keys(members))
	t.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

// block writes what follows a key's colon, where margin is the key's.
func (t *typist) block(value any, margin string) string {
	members, _ := value.(map[string]any)
	items, _ := value.([]any)
	if len(members)+len(items) == 0 || t.IntN(4) == 0 {
		if value == nil && t.IntN(2) == 0 {
			return t.comment(" ")
		}
		return " " + t.flow(value, margin) + t.comment(" ")
	}
	text := t.comment(" ")
	for _, name := range t.shuffled(members) {
		text += t.pick("", "", "", "\n").(string) + t.comment("\n"+margin+t.unit) + "\n" + margin + t.unit + name + ":" + t.block(members[name], margin+t.unit)
	}
	margin += t.pick("", t.unit).(string)
	for _, item := range items {
		written := t.block(item, margin)
		if rest, found := strings.CutPrefix(written, "\n"+margin+t.unit); found && len(t.unit) > 1 && t.IntN(3) > 0 {
			written = t.unit[1:] + rest // on the line of the dash
		}
		text += "\n" + margin + "-" + written
	}
	return text
}

func (t *typist) flow(value any, margin string) string {
	if items, isList := value.([]any); isList && t.IntN(2) == 0 {
		var written []string
		for _, item := range items {
			written = append(written, t.flow(item, margin))
		}
		return "[" + strings.Join(written, ", ") + "]"
	}
	members, isMapping := value.(map[string]any)
	if !isMapping {
		data, err := json.Marshal(value)
		Expect(err).NotTo(HaveOccurred())
		return string(data)
	}
	spread, text := t.IntN(2) == 0, "{"
	for i, name := range t.shuffled(members) {
		if spread {
			text += t.comment(" ") + "\n" + margin + t.unit
		}
		text += name + ": " + t.flow(members[name], margin+t.unit)
		if i < len(members)-1 || t.IntN(3) == 0 {
			text += ", "
		}
	}
	if spread && t.IntN(3) > 0 {
		text += t.comment(" ") + "\n" + margin + " "
	}
	return text + "}"
}

func (t *typist) write(object map[string]any) (text string, isJSON bool) {
	if t.IntN(6) == 0 {
		data, err := json.MarshalIndent(object, "", t.pick("  ", "\t", "").(string))
		Expect(err).NotTo(HaveOccurred())
		return strings.ReplaceAll(string(data), "\n", t.pick("\n", "\n", "").(string)), true
	}
	for _, name := range t.shuffled(object) {
		text += name + ":" + t.block(object[name], "") + "\n"
	}
	return text, false
}

// meaning reads one object as v1alpha2, with no help from the packages under test.
func meaning(text string) conversion.Object {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	data, err = conversion.Convert(data, conversion.V1alpha2)
	Expect(err).NotTo(HaveOccurred())
	object, err := conversion.Decode(data)
	Expect(err).NotTo(HaveOccurred())
	annotations, _ := object.Get("metadata.annotations").(map[string]any)
	if delete(annotations, conversion.AnnotationMarker); len(annotations) == 0 {
		object.Remove("metadata.annotations")
	}
	return object
}

// lean takes out what a migration must not write: empty mappings that v1alpha2 lacks, and flags at their default.
func lean(object conversion.Object) conversion.Object {
	spec, _ := object["spec"].(members)
	users, _ := spec["users"].([]any)
	for _, holder := range append([]any{spec}, users...) {
		maps.DeleteFunc(holder.(members), func(name string, value any) bool {
			inner, _ := value.(members)
			return value == false && name != "enabled" || len(inner) == 0 && slices.Contains([]string{"acl", "podMetadata", "password"}, name)
		})
	}
	return object
}

var _ = It("migrates any manifest without anchors, and keeps its meaning and every comment", func() {
	comment := regexp.MustCompile(`# comment \d+\.`)
	for seed := range uint64(1000) {
		t := &typist{Rand: rand.New(rand.NewPCG(seed, 0))}
		t.unit = t.pick("  ", "    ", " ").(string)
		before, isJSON := t.write(t.object())
		before = strings.ReplaceAll(before, "\n", t.pick("\n", "\r\n").(string))

		result := migrate(before)
		story := fmt.Sprintf("seed %d:\n%s\nbecame:\n%s", seed, before, result.Text)
		Expect(result.Refusals).To(BeEmpty(), story)
		Expect(result.Text).NotTo(ContainSubstring("v1alpha1"), story)
		Expect(meaning(result.Text)).To(Equal(lean(meaning(before))), story)
		Expect(comment.FindAllString(result.Text, -1)).To(ConsistOf(comment.FindAllString(before, -1)), story)
		Expect(json.Valid([]byte(result.Text))).To(Equal(isJSON), story)
		if strings.Contains(before, "\r\n") {
			Expect(strings.Count(result.Text, "\n")).To(Equal(strings.Count(result.Text, "\r\n")), story)
		}
	}
})

// FuzzFile checks that any text is refused, or migrated to one that a second run leaves alone.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{
		cluster + "spec:\n  # c\n  tolerations: &a\n  - {key: a}\n  scheduling: {zone: *a}\n  tls: !!map\n    certificate: {secretName: 's'}\n",
		cluster + "spec: {affinity, scheduling: , ? nodeSelector : {}, podDisruptionBudget: Managed}",
		cluster + "spec:\n  podMetadata: {labels: {a: b}}\n  acl:\n    users:\n    - password: {type: Any, secret: {name: s}}\n      state: Enabled\n",
		node + "metadata:\nspec:\n  <<: {serverConfigHash: \"a\"}\n  tls:\n    certificate: |\n      x\n",
		`{"apiVersion": "valkey.io/v1alpha1", "kind": "ValkeyClusterList", "items": [{"spec": {"affinity": {}, "tolerations": []}}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file := manifest.Parse("f", []byte(text))
		result := rewrite.File(file)
		if len(file.Problems)+len(result.Refusals) > 0 {
			return
		}
		reread := manifest.Parse("f", []byte(result.Text))
		if again := rewrite.File(reread); len(reread.Problems) > 0 || again.Migrated > 0 || again.Text != reread.Text {
			t.Fatalf("%q became %q, and then %q %v", text, result.Text, again.Text, reread.Problems)
		}
	})
}
