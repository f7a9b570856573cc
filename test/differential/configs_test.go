package differential

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// mode is what besides the config decides how a server runs.
type mode struct{ Clustered, TLS bool }

// objects returns what is applied, and the node that is rendered for it.
func (m mode) objects(version string, config v1alpha2.Config) (applied any, node *v1alpha2.ValkeyNode) {
	cluster := newCluster(version)
	cluster.Spec.Config = config
	if m.TLS {
		cluster.Spec.Networking = &v1alpha2.Networking{TLS: &v1alpha2.TLS{}}
		cluster.Spec.Networking.TLS.Certificates.Server.SecretName = "tls"
	}
	member := render.MemberNode(cluster, render.Member{Peers: 1})
	if m.Clustered {
		return cluster, member
	}
	node = &v1alpha2.ValkeyNode{
		TypeMeta:   metav1.TypeMeta{APIVersion: conversion.V1alpha2, Kind: v1alpha2.KindValkeyNode},
		ObjectMeta: cluster.ObjectMeta,
		Spec:       v1alpha2.ValkeyNodeSpec{ServerSpec: cluster.Spec.ServerSpec, TLS: member.Spec.TLS},
	}
	return node, node
}

// configJudge gives a real server's verdict on configs.
type configJudge struct {
	lab
	release *catalog.Release
	// running are servers that booted with no config, to which each case is applied and then taken back.
	running map[mode]*server
}

func (j *configJudge) try(m mode, node *v1alpha2.ValkeyNode) error {
	directives, err := render.NodeDirectives(node)
	if err != nil {
		return fmt.Errorf("rendering: %w", err)
	}
	booted, err := j.start(directives.File(), m.TLS)
	if err != nil {
		return fmt.Errorf("booting: %w", err)
	}
	booted.stop()

	_, bare := m.objects(j.version, nil)
	base := must(render.NodeDirectives(bare))
	if j.running[m] == nil {
		j.running[m] = must(j.start(base.File(), m.TLS))
	}
	apply, undo := []string{"CONFIG", "SET"}, []string{"CONFIG", "SET"}
	for _, name := range slices.Sorted(maps.Keys(directives.Live)) {
		directive, _ := j.release.Directive(name)
		value, before := directives.Live[name], directive.Default
		if name == "client-output-buffer-limit" {
			value = strings.TrimSpace(before + " " + value) // As the node's reconciler sends it.
		}
		if own, set := base.Live[name]; set {
			before = own
		}
		apply, undo = append(apply, name, value), append(undo, name, before)
	}
	err = j.running[m].do(apply...)
	if j.running[m].do(undo...) != nil {
		j.running[m].stop()
		delete(j.running, m)
	}
	if err != nil {
		return fmt.Errorf("CONFIG SET: %w", err)
	}
	return nil
}

var (
	bareUnit  = regexp.MustCompile(`(?i)(^| )("")?[kmg]?b?( |$)`)
	sizeInUse = regexp.MustCompile(`(?i)[0-9]+[kmg]?b?`)
)

// configPolicy names the policy by which we refuse a value that a server takes.
// It goes by the input and not by the message, so that no mistaken refusal can pass for one.
func configPolicy(release *catalog.Release, config v1alpha2.Config, fault validation.Fault) string {
	written := strings.TrimSuffix(strings.TrimPrefix(fault.Path, "spec.config["), "]")
	text, _ := config[written].Text()
	directive, _ := release.Directive(written)
	switch fault.Rule {
	case "OwnedDirective", "ConflictingDirectives":
		return fault.Rule
	case "UnusableDirective":
		clients, err := strconv.Atoi(text)
		if directive.Name == "protected-mode" || directive.Name == "maxclients" && err == nil && clients < 14 ||
			directive.Name == "tls-protocols" && slices.Contains([]string{"TLSv1", "TLSv1.1"}, text) {
			return "ShutsOutOperator"
		}
		if directive.Name == "maxclients" && clients > 1<<31-100 {
			return "MoreFilesThanLinuxAllows"
		}
	case "InvalidDirectiveValue":
		return valuePolicy(directive, text)
	}
	return ""
}

func valuePolicy(directive catalog.Directive, text string) string {
	sized := directive.Type == catalog.TypeMemory || directive.Type == catalog.TypeMemoryOrPercent || directive.Name == "client-output-buffer-limit"
	overflows := slices.ContainsFunc(sizeInUse.FindAllString(text, -1), func(size string) bool {
		bytes, ok := catalog.ParseMemory(size)
		return !ok || directive.Name == "save" && bytes >= 1<<31
	})
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return "ControlCharacter"
	case sized && bareUnit.MatchString(text):
		return "SizeWithoutNumber"
	case (sized || directive.Name == "save") && overflows:
		return "NumberOverflows"
	case directive.Name == "latency-tracking-info-percentiles" && strings.Contains(text, "0x"):
		return "HexadecimalPercentile"
	case directive.Name == "save" && slices.Contains(strings.Split(text, " "), ""):
		return "StraySpaceInList"
	case directive.Name == "appendfilename" && len(text) > 241:
		return "FileNameTooLongForAOF"
	}
	return ""
}

// machineDependent are the only directives with which an accepted config may fail, and then only after a warning.
var machineDependent = []string{
	"locale-collate", "mptcp", "repl-mptcp", "oom-score-adj", "logfile",
	"tls-ciphers", "tls-client-cert-file", "tls-client-key-file", "tls-dh-params-file", "tls-ca-cert-dir",
}

func foreseen(verdict validation.Verdict) string {
	for _, warning := range verdict.Warnings {
		for _, name := range machineDependent {
			if warning.Rule == "UnverifiedDirective" && strings.EqualFold(warning.Path, "spec.config["+name+"]") {
				return name
			}
		}
	}
	return ""
}

var _ = Describe("Admission's verdict on a config", func() {
	for _, binary := range binaries() {
		It("is that of "+binary, func() {
			judge := &configJudge{lab: newLab(binary), running: map[mode]*server{}}
			DeferCleanup(func() {
				for _, s := range judge.running {
					s.stop()
				}
			})
			var known bool
			judge.release, known = catalog.ForVersion(judge.version)
			Expect(known).To(BeTrue(), "run make catalog for Valkey %s", judge.version)

			var counts tally
			source, cases := newConfigSource(judge.release, judge.root), setting("DIFFERENTIAL_CASES", 120)
			for range cases {
				m, config := source.next()
				applied, node := m.objects(judge.version, config)
				verdict, failure := must(review(applied)), judge.try(m, node)
				warned := foreseen(verdict)
				if errors.As(failure, new(*render.StalledError)) {
					warned = ""
				}
				counts.record([]any{m, config}, verdict, failure, func(f validation.Fault) string { return configPolicy(judge.release, config, f) }, warned)
			}
			counts.conclude("configs on Valkey "+judge.version, cases)
		})
	}
})
