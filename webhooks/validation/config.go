package validation

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// secretDirective matches the directives that hold a password, which no message may repeat.
var secretDirective = regexp.MustCompile(`(?i)(pass|password|primaryauth|masterauth)$`)

// configPath cuts a key that is a pasted line, since the rest of that may be a password.
func configPath(name string) string {
	if words := strings.Fields(name); len(words) > 1 {
		name = words[0] + " ..."
	}
	return "spec.config[" + name + "]"
}

func newestRelease() *catalog.Release {
	releases := catalog.Releases()
	return releases[len(releases)-1]
}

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
		// Under a misspelt or foreign name the value may be a password too.
		if _, known := newestRelease().Directive(name); !known || secretDirective.MatchString(name) {
			fault.Value = nil
		}
		faults = append(faults, fault)
	}
	return faults
}
