package command

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("migrate", func() {
	var legacy, migrated string
	BeforeEach(func() { legacy, migrated = read("testdata/legacy.yaml"), read("testdata/migrated.yaml") })

	It("prints manifests that validate accepts, and leaves the files alone", func() {
		directory := directoryWith(map[string]string{"a.yaml": legacy, "b.yml": migrated, "c.txt": "not read"})
		Expect(invoke("", "migrate", "-f", directory)).To(Equal(outcome{0, migrated + "---\n" + migrated, "2 objects migrated, 2 already in v1alpha2\n"}))
		Expect(read(filepath.Join(directory, "a.yaml"))).To(Equal(legacy))
		Expect(invoke(migrated, "validate", "-f", "-", "--old", "testdata/legacy.yaml")).To(HaveField("Code", 0))
	})

	It("keeps a file's mode and links to it, and does not write it a second time", func() {
		directory := directoryWith(map[string]string{"real/a.yaml": legacy})
		file, link := filepath.Join(directory, "real/a.yaml"), filepath.Join(directory, "link.yaml")
		Expect(os.Chmod(file, 0o464)).To(Succeed())
		Expect(os.Symlink("real/a.yaml", link)).To(Succeed())

		Expect(invoke("", "migrate", "-R", "-f", directory, "--in-place")).To(Equal(outcome{0, "", link + ": rewritten\n2 objects migrated, 0 already in v1alpha2\n"}))
		Expect(read(file)).To(Equal(migrated))
		Expect(os.Readlink(link)).To(Equal("real/a.yaml"))
		Expect(os.ReadDir(filepath.Dir(file))).To(HaveLen(1))
		first, err := os.Stat(file)
		Expect(err).NotTo(HaveOccurred())
		Expect(first.Mode()).To(Equal(os.FileMode(0o464)))

		Expect(invoke("", "migrate", "-f", link, "--in-place")).To(HaveField("Code", 0))
		Expect(os.Stat(file)).To(Satisfy(func(second os.FileInfo) bool { return os.SameFile(first, second) }))
	})

	DescribeTable("prints and writes nothing if one file fails", func(bad string, code int, says string) {
		directory := directoryWith(map[string]string{"a.yaml": legacy, "b.yaml": bad})
		for _, inPlace := range []string{"--in-place=false", "--in-place"} {
			Expect(invoke("", "migrate", "-f", directory, inPlace)).To(And(
				HaveField("Code", code), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(says))))
			Expect(read(filepath.Join(directory, "a.yaml"))).To(Equal(legacy))
		}
	},
		Entry("broken", "a: [\n", 2, "b.yaml:1: error: invalid YAML"),
		Entry("both spellings", cluster("v1alpha1", "name: c", "{priorityClassName: a, scheduling: {priorityClassName: b}}"), 1, "b.yaml:4: error: spec.priorityClassName"),
	)

	It("passes other kinds through, and says that it found nothing", func() {
		Expect(invoke("kind:   Pod\n", "migrate", "-f", "-")).To(Equal(outcome{0, "kind:   Pod\n", "no Valkey objects found; passed over 1 other object\n"}))
	})
})

var _ = Describe("a Valkey", func() {
	valkey := func(version, spec string) string {
		return "apiVersion: valkey.io/" + version + "\nkind: Valkey\nmetadata: {name: c}\nspec: " + spec + "\n"
	}

	It("passes through migrate, which never sends it to v1alpha1", func() {
		current := valkey("v1alpha2", "{replicas: 1}")
		Expect(invoke(current, "migrate", "-f", "-")).To(Equal(outcome{0, current, "0 objects migrated, 1 already in v1alpha2\n"}))
		Expect(invoke(valkey("v1alpha2", "{nodeSelector: {a: b}}"), "migrate", "-f", "-").Stderr).To(And(
			ContainSubstring("<stdin>:4: warning: spec.nodeSelector"), Not(ContainSubstring("v1alpha1"))))
		Expect(invoke(valkey("v1alpha1", "{}"), "migrate", "-f", "-")).To(And(
			HaveField("Code", 1), HaveField("Stderr", ContainSubstring("no other version than valkey.io/v1alpha2"))))
	})

	It("cannot take the name of a stored cluster", func() {
		old := directoryWith(map[string]string{"old.yaml": cluster("v1alpha2", "name: c", "{shards: 3}")})
		Expect(invoke(valkey("v1alpha2", "{}"), "validate", "-f", "-", "--old", old)).To(And(HaveField("Code", 1), HaveField("Stdout", ContainSubstring("[NameTaken]"))))
	})

	It("is judged by validate, also as an update", func() {
		stored := valkey("v1alpha2", "{persistence: {size: 2Gi}}")
		Expect(invoke(stored, "validate", "-f", "-")).To(HaveField("Code", 0))
		old := directoryWith(map[string]string{"old.yaml": stored})
		Expect(invoke(valkey("v1alpha2", "{persistence: {size: 1Gi}}"), "validate", "-f", "-", "--old", old)).To(And(
			HaveField("Code", 0), HaveField("Stdout", ContainSubstring("<stdin>:4: warning: spec.persistence.size"))))
	})
})
