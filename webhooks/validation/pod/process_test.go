package pod_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/admission"
)

const longestString = 128<<10 - 1

var _ = DescribeTable("what the kernel bears", func(most int, path, format string) {
	admission.ExpectLimit(admission.Builders, most, "ProcessCannotStart "+path, func(n int) string { return fmt.Sprintf(format, admission.Letters(n)) })
},
	Entry("in a variable", longestString-2, "spec.containers[0].env[0]", "containers: [{name: server, env: [{name: A, value: %s}]}]"),
	Entry("in an argument", longestString, "spec.containers[0].args[1]", "containers: [{name: a, image: a, args: [a, %s]}]"),
	Entry("in a command", longestString, "spec.containers[0].command[0]", "containers: [{name: a, image: a, command: [%s]}]"),
	Entry("in the exporter's argument", longestString, "spec.exporter.args[0]", "exporter: {enabled: true, args: [%s]}"),
	Entry("in a probe", longestString, "spec.containers[0].startupProbe.exec.command[0]", "containers: [{name: server, startupProbe: {exec: {command: [%s]}}}]"),
	Entry("in a hook, whose references stay", longestString-4, "spec.containers[0].lifecycle.postStart.exec.command[0]",
		`containers: [{name: server, env: [{name: A}], lifecycle: {postStart: {exec: {command: ["$(A)%s"]}}}}]`),
	Entry("from an annotation", longestString-2, "spec.containers[0].env[0]",
		`podAnnotations: {a: %s}, containers: [{name: server, env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['a']"}}}]}]`),
	Entry("after references are replaced", (longestString-len("$(A)$(B)"))/2, "spec.containers[0].args[0]",
		`containers: [{name: a, image: a, env: [{name: A, value: %s}], args: ["$(A)$(A)$$(A)$(B)"]}]`),
	Entry("in all strings together", (1<<20-10*9-2)/10, "spec.containers[0].env",
		"containers: [{name: a, image: a, env: [{name: A, value: %s}], args: ["+strings.Repeat(`"$(A)", `, 9)+"]}]"),
)

var _ = DescribeTable("what no process can be given", func(container, path string) {
	for _, build := range admission.Builders {
		Expect(admission.PlacesOf(admission.Review(nil, build("containers: [{name: server, "+container+"}]")).Refused)).To(ConsistOf("ProcessCannotStart spec.containers[0]." + path))
	}
},
	EntryDescription("%[2]s"),
	Entry(nil, `env: [{name: A, value: "a\0"}]`, "env[0]"),
	Entry(nil, "workingDir: /"+admission.Letters(256), "workingDir"),
	Entry(nil, "terminationMessagePath: "+strings.Repeat("/a", 2048), "terminationMessagePath"),
	Entry(nil, `volumeMounts: [{name: data, mountPath: "/a\0"}]`, "volumeMounts[0].mountPath"),
	Entry(nil, "volumeMounts: [{name: data, mountPath: /a, subPath: "+admission.Letters(256)+"}]", "volumeMounts[0].subPath"),
)

var _ = It("refuses each variable of a chain that doubles past any memory", func() {
	env := "{name: V0, value: x}, "
	for i := range 100 {
		env += fmt.Sprintf(`{name: V%d, value: "$(V%d)$(V%[2]d)"}, `, i+1, i)
	}
	// V17 is the first with 128 KiB.
	Expect(admission.Review(nil, admission.Valkey("", "containers: [{name: server, env: ["+env+"]}]")).Refused).To(And(HaveLen(84), HaveEach(HaveField("Rule", "ProcessCannotStart"))))
})
