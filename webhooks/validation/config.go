package validation

import (
	"maps"
	"regexp"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// secretDirective matches the directives that hold a password, which no message may repeat.
var secretDirective = regexp.MustCompile(`(?i)(pass|password|primaryauth|masterauth)$`)

func configPath(name string) string { return "spec.config[" + name + "]" }

func configTypes(spec *v1alpha2.ServerSpec) []Fault {
	var faults []Fault
	for _, name := range slices.Sorted(maps.Keys(spec.Config)) {
		value := spec.Config[name]
		if _, ok := value.Text(); ok {
			continue
		}
		fault := Fault{
			Path: configPath(name), Value: value,
			Detail:   `must be a string, a whole number or a boolean; write it in quotes as valkey.conf has it, such as "900 1", or remove the directive`,
			identity: name + "=" + asJSON(value),
		}
		if secretDirective.MatchString(name) {
			fault.Value = nil
		}
		faults = append(faults, fault)
	}
	return faults
}
