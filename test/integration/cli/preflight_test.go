package cli_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

// findings runs preflight, and returns a line for each finding, and the exit code.
func (d desk) findings(flags string) ([]string, int) {
	GinkgoHelper()
	var report struct {
		Objects []struct {
			Name     string
			Findings []finding
		}
	}
	code := d.decode("preflight "+flags, &report)
	var lines []string
	for _, object := range report.Objects {
		for _, f := range object.Findings {
			lines = append(lines, fmt.Sprint(object.Name, " ", f.Severity, " ", f.Rule, " ", f.Field))
		}
	}
	return lines, code
}

var _ = Describe("preflight, from upstream's CRDs to ours", Ordered, func() {
	var d desk
	faulty := []string{
		"early error LegacyFieldsLost spec.scheduling.nodeSelector",
		"loose error UnknownField spec.exporter.colour",
		"loose error CertificateMissing spec.networking.tls.certificates.server",
		"mistyped error Schema spec.exporter.args",
		"misconfigured error InvalidDirectiveValue spec.config[maxmemory-policy]",
		"mislabelled error TopologyLabelMalformed metadata.labels[valkey.io/shard-index]",
	}
	lost := []string{"flat error LegacyFieldsLost spec.nodeSelector", "flat error LegacyFieldsLost spec.tls", "flat warning OpenDefaultUser spec.users"}

	BeforeAll(func(ctx SpecContext) {
		upstream, err := apiserver.Start(ctx, apiserver.Options{LegacyCRDs: true})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(upstream.Stop)
		d = desk{server: upstream}
		for _, name := range []string{"sound", "flat", "faulty"} {
			d.kubectl(ctx, "", "create", "namespace", name)
		}
		d.kubectl(ctx, "", "apply", "--validate=false", "-f", "testdata/preflight.yaml")
	})

	It("lists the faults of all namespaces, and writes nothing", func(ctx SpecContext) {
		versions := func() string {
			return d.kubectl(ctx, "", "get", "valkeyclusters,valkeynodes", "-A", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
		}
		before := versions()
		lines, code := d.findings("")
		Expect(lines).To(ContainElements(faulty))
		Expect(lines).NotTo(ContainElement(HavePrefix("misconfigured-0-0")))
		Expect(code).To(Equal(1))
		Expect(d.run("preflight").Stdout).To(And(
			ContainSubstring("checked 8 objects in all namespaces: 6 errors, 9 warnings"), ContainSubstring("[OpenDefaultUser]"),
			ContainSubstring("must be one of volatile-lru")))
		Expect(versions()).To(Equal(before))
	})

	It("passes flat fields, which go on working, unless told not to", func() {
		Expect(d.run("preflight -n flat")).To(succeedSaying("after the upgrade, apply it as spec.scheduling.nodeSelector"))
		Expect(d.run("preflight -n flat --warnings-as-errors")).To(HaveField("Code", 1))
	})

	It("does not pass what it may not read", func(ctx SpecContext) {
		desk{d.server, "sound"}.grant(ctx, "tenant", "list", "valkeyclusters,valkeynodes")
		Expect(d.run("preflight --as tenant")).To(And(HaveField("Code", 2), HaveField("Stdout", ContainSubstring("the check is incomplete (-n checks one namespace)"))))
		Expect(d.run("preflight -n snoud")).To(failSaying(2, `there is no namespace "snoud"`))
		Expect(d.run("preflight --as tenant -n sound")).To(succeedSaying(`checked 1 object in namespace "sound"`))
	})

	It("is where the other commands point", func() {
		for _, line := range []string{"status", "status sound -n sound", "pause vkc/sound -n sound"} {
			Expect(d.run(line)).To(failSaying(2, "run kubectl valkey preflight first"))
		}
	})

	It("finds what a later CRD of upstream's pruned, with a command that recovers it", func(ctx SpecContext) {
		const remove = `{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/%s"}`
		d.kubectl(ctx, "", "patch", "crd", "valkeyclusters.valkey.io", "--type", "json", "-p",
			fmt.Sprintf("["+remove+","+remove+","+remove+"]", "nodeSelector", "tolerations", "tls"))
		flat := desk{d.server, "flat"}
		Eventually(flat.field).WithArguments(ctx, "valkeycluster/flat", ".spec.nodeSelector").Should(BeEmpty())
		flat.kubectl(ctx, "", "label", "valkeycluster/flat", "written=yes")

		Eventually(func() []string { lines, _ := flat.findings(""); return lines }).Should(ConsistOf(lost))
		Expect(flat.run("preflight")).To(And(HaveField("Code", 1), HaveField("Stdout", And(
			ContainSubstring(`last applied: {"disk":"ssd"}`),
			ContainSubstring("kubectl apply view-last-applied valkeycluster/flat -n flat | kubectl valkey migrate -f -")))))
		migrated, code := plugin(ctx, flat.kubectl(ctx, "", "apply", "view-last-applied", "valkeycluster/flat"), "migrate", "-f", "-")
		Expect(code).To(BeZero())

		By("upgrading, which changes nothing of that, and applying the fix")
		Expect(d.server.Install(ctx)).To(Succeed())
		operator, err := d.server.StartOperator(ctx, apiserver.OperatorOptions{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(operator.Stop)
		Eventually(func() []string { lines, _ := flat.findings(""); return lines }).Should(ConsistOf(lost))
		Expect(flat.run("preflight").Stdout).To(ContainSubstring("then turn TLS on with allowPlaintext"))
		var fixed conversion.Object
		Expect(yaml.Unmarshal([]byte(migrated), &fixed)).To(Succeed())
		fixed.Remove("spec.networking")
		text, err := yaml.Marshal(fixed)
		Expect(err).NotTo(HaveOccurred())
		flat.kubectl(ctx, string(text), "apply", "-f", "-")
		Expect(flat.field(ctx, "vkc/flat", ".spec.scheduling.nodeSelector.disk")).To(Equal("ssd"))
		flat.apply(ctx, "Valkey", "new", "")
		Expect(flat.run("preflight")).To(succeedSaying("checked 2 objects"))
		lines, _ := flat.findings("")
		Expect(lines).To(ConsistOf("flat warning OpenDefaultUser spec.users"))
	})
})
