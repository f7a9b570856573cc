package validation

import (
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/confgrammar"
)

// forbiddenWords would bypass the operator's own settings.
var forbiddenWords = map[string]string{
	"include":        "would let another file override the operator's settings; write that file's directives in config",
	"user":           "cannot be combined with the operator's ACL file; declare users in the users field, or in a node's ACL Secret",
	"rename-command": "would break the operator's own commands; remove it, and take commands from a user with commands.deny",
}

func forbiddenDirectives(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.entries(entryForbidden) {
		faults = append(faults, entry.nameFault(forbiddenWords[entry.name]))
	}
	return faults
}

func ownedDirectives(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.entries(entryOwned) {
		faults = append(faults, entry.nameFault(setup.whyOwned(entry.name, "this directive")))
	}
	return faults
}

func unknownDirectives(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.entries(entryUnknown) {
		detail := fmt.Sprintf("Valkey %s has no such directive; ", setup.release)
		if !confgrammar.WellFormed(entry.written) {
			detail = "a directive's name is one word of letters, digits, '-', '_' and '.'; "
		} else if strings.Contains(entry.name, ".") {
			detail = "a name with a dot belongs to a module, and the server would not start without one; " +
				"load the module with loadmodule, or check the name: "
		}
		faults = append(faults, entry.nameFault(detail+confgrammar.NameHint(setup.release, entry.written)))
	}
	return faults
}

func invalidDirectiveValues(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.entries(entryKnown, entryModule, entryUnverified, entryRetired) {
		// InvalidTimeout reports these two.
		if entry.name == v1alpha2.DirectiveFailoverTimeout || entry.name == v1alpha2.DirectiveShutdownTimeout {
			continue
		}
		if _, problem := setup.parse(entry); problem != nil && (setup.versionKnown || !problem.ByRelease) {
			faults = append(faults, entry.valueFault(problem.Detail))
		}
	}
	return faults
}

func conflictingDirectives(setup *serverSetup) []Fault {
	type given struct {
		configEntry
		normal string
	}
	var faults []Fault
	first := map[string]given{}
	for _, entry := range setup.entries(entryKnown, entryModule, entryUnverified) {
		normal, problem := setup.parse(entry)
		if problem != nil {
			if setup.versionKnown || !problem.ByRelease {
				continue
			}
			normal = strings.ToLower(entry.text)
		}
		if other, seen := first[entry.name]; !seen {
			first[entry.name] = given{entry, normal}
		} else if other.normal != normal {
			fault := entry.nameFault(fmt.Sprintf("is the same setting as %s, which has another value; keep one of the two", configPath(other.written)))
			fault.identity = entry.name
			faults = append(faults, fault)
		}
	}
	return faults
}

func unverifiedDirectives(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.entries(entryUnverified) {
		detail := fmt.Sprintf("not checked: Valkey %s has no such directive, and the image's version is unknown or newer; "+
			"the server will not start unless it has it; if it does not, %s", setup.release, confgrammar.NameHint(setup.release, entry.written))
		if strings.Contains(entry.name, ".") {
			detail = "not checked: the server will not start unless a module claims this name and takes its value"
		}
		faults = append(faults, entry.nameFault(detail))
	}
	for _, entry := range setup.entries(entryKnown) {
		if _, problem := setup.parse(entry); problem != nil && problem.ByRelease && !setup.versionKnown {
			faults = append(faults, entry.valueFault(fmt.Sprintf(
				"not checked, since the image's version is unknown or newer; in Valkey %s it %s", setup.release, problem.Detail)))
		}
	}
	return append(faults, setup.obstacles(doubtful)...)
}

func unusableDirectives(setup *serverSetup) []Fault { return setup.obstacles(certain) }

func ineffectiveDirectives(setup *serverSetup) []Fault {
	var faults []Fault
	for _, entry := range setup.entries(entryRetired, entryKnown) {
		switch {
		case entry.class == entryRetired:
			faults = append(faults, entry.nameFault(fmt.Sprintf("is retired, and Valkey %s passes over it; remove it", setup.release)))
		case entry.name == "databases" && setup.clustered && !slices.Contains([]string{"1", entry.directive.Default}, entry.text):
			faults = append(faults, entry.nameFault("has no effect in cluster mode; set cluster-databases"))
		case entry.name == "replica-priority" && entry.text == "0" && setup.operatorFailsOver:
			faults = append(faults, entry.nameFault("does not keep the operator from promoting a replica; remove it, and for that set spec.failover.mode to None"))
		}
	}
	return faults
}
