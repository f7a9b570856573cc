package config_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/admission"
)

var _ = DescribeTable("The server's args", func(args, pattern string) {
	spec := "resources: {limits: {memory: 1Gi}}, containers: [{name: server, args: [" + args + "]}]"
	admission.ExpectSaid(admission.SaidUnder("spec.containers", admission.Review(nil, admission.Cluster("v1alpha2", spec))), pattern)
	admission.ExpectSaid(admission.SaidUnder("spec.containers", admission.Review(nil, admission.Node("v1alpha2", spec))), pattern)
	admission.ExpectSaid(admission.SaidUnder("spec.containers", admission.Review(nil, admission.Valkey("", spec))), pattern)
}, admission.DescribeSaid,
	Entry(nil, `--loadmodule, /a.so, x, "1", --loadmodule, /b.so, --search.threads, "4"`, ""),
	Entry(nil, `valkey-server, /config/valkey.conf, "--hz 20", --save, --appendonly, "yes"`, ""),
	Entry(nil, `--save, "900", "1", --proc-title-template, --odd, --maxmemory, "$(LIMIT)"`, ""),
	Entry(nil, `"$(FLAGS)", x`, ""),
	Entry(nil, `--hz, "20", --maxmemory-polcy, x`, `refuses InvalidServerArgument: spec.containers\[0\].args\[2\].*"maxmemory-policy"`),
	Entry(nil, `--maxmemory, 1Gi`, `refuses InvalidServerArgument: .*1gb`),
	Entry(nil, `--maxmemory, 2gb`, `refuses InvalidServerArgument: .*memory limit`),
	Entry(nil, `valkey-server, /etc/valkey.conf`, `refuses InvalidServerArgument: .*args\[1\].*config file`),
	Entry(nil, `--port, "7000"`, `refuses InvalidServerArgument: .*controls --port`),
	Entry(nil, `--rename-command, config, ""`, `refuses InvalidServerArgument: .*own commands`),
)

var _ = DescribeTable("A password in the wrong place is refused and not repeated", func(spec string) {
	refused := admission.Review(nil, admission.Cluster("v1alpha2", spec)).Refused
	Expect(refused).NotTo(BeEmpty())
	for _, fault := range refused {
		Expect(fmt.Sprint(fault)).NotTo(ContainSubstring("hunter2"))
	}
}, EntryDescription("%s"),
	Entry(nil, `containers: [{name: server, args: [--requirepass, hunter2]}]`),
	Entry(nil, `containers: [{name: server, args: ["--requirepas hunter2"]}]`),
	Entry(nil, `config: {user: ["app on >hunter2"]}`),
	Entry(nil, `config: {requirepas: [hunter2]}`),
	Entry(nil, `config: {"requirepass hunter2": ""}`),
)
