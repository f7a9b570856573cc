// Package config judges spec.config and the server's arguments, and what depends on them: memory and the grace period.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// forbiddenWords holds the refusal of each directive that only a file may have and that would bypass the operator.
var forbiddenWords = map[string]string{
	"include":        "would let another file override the operator's settings; write that file's directives in config",
	"user":           "cannot be combined with the operator's ACL file; declare users in the users field, or in a node's ACL Secret",
	"rename-command": "would break the operator's own commands; remove it, and take commands from a user with commands.deny",
}

// ForbiddenDirectives finds directives that would bypass the operator.
func ForbiddenDirectives(setup *Setup, faults *fault.List) {
	for _, entry := range setup.entries(entryForbidden) {
		faults.Append(entry.nameFault(forbiddenWords[entry.name]))
	}
}

// OwnedDirectives finds directives that the operator sets itself.
func OwnedDirectives(setup *Setup, faults *fault.List) {
	for _, entry := range setup.entries(entryOwned) {
		// A pasted valkey.conf has many of these, with the values that the server has anyway.
		if value, known := render.ValueInForce(setup.Sample, entry.name); !known || value != entry.text {
			faults.Append(entry.nameFault(setup.whyOwned(entry.name, "this directive")))
		}
	}
}

// UnknownDirectives finds names that the image's release lacks.
func UnknownDirectives(setup *Setup, faults *fault.List) {
	for _, entry := range setup.entries(entryUnknown) {
		detail := fmt.Sprintf("Valkey %s has no such directive; ", setup.Release)
		if !confgrammar.WellFormed(entry.written) {
			detail = "a directive's name is one word of letters, digits, '-', '_' and '.'; "
		} else if strings.Contains(entry.name, ".") {
			detail = "a name with a dot belongs to a module, and the server would not start without one; " +
				"load the module with loadmodule, or check the name: "
		}
		faults.Append(entry.nameFault(detail + confgrammar.NameHint(setup.Release, entry.written)))
	}
}

// InvalidDirectiveValues finds values that the server would not parse.
func InvalidDirectiveValues(setup *Setup, faults *fault.List) {
	for _, entry := range setup.entries(entryKnown, entryModule, entryUnverified, entryRetired) {
		// InvalidTimeout reports these two.
		if entry.name == v1alpha2.DirectiveFailoverTimeout || entry.name == v1alpha2.DirectiveShutdownTimeout {
			continue
		}
		if problem := entry.problem; problem != nil && (setup.VersionKnown || !problem.ByRelease) {
			faults.Append(entry.valueFault(problem.Detail))
		}
	}
}

// ConflictingDirectives finds two names for one directive that have different values.
func ConflictingDirectives(setup *Setup, faults *fault.List) {
	first := map[string]configEntry{}
	for _, entry := range setup.entries(entryKnown, entryModule, entryUnverified) {
		if entry.problem != nil {
			if setup.VersionKnown || !entry.problem.ByRelease {
				continue
			}
			entry.normal = strings.ToLower(entry.text)
		}
		if other, seen := first[entry.name]; !seen {
			first[entry.name] = entry
		} else if other.normal != entry.normal {
			f := entry.nameFault(fmt.Sprintf("is the same setting as %s, which has another value; keep one of the two", Path(other.written)))
			f.Identity = entry.name
			faults.Append(f)
		}
	}
}

// UnverifiedDirectives warns of what depends on the image, a module or the machine.
func UnverifiedDirectives(setup *Setup, faults *fault.List) {
	for _, entry := range setup.entries(entryUnverified) {
		detail := fmt.Sprintf("not checked: Valkey %s has no such directive, and the image's version is unknown or newer; "+
			"the server will not start unless it has it; if it does not, %s", setup.Release, confgrammar.NameHint(setup.Release, entry.written))
		if strings.Contains(entry.name, ".") {
			detail = "not checked: the server will not start unless a module claims this name and takes its value"
		}
		faults.Append(entry.nameFault(detail))
	}
	for _, entry := range setup.entries(entryKnown) {
		if problem := entry.problem; problem != nil && problem.ByRelease && !setup.VersionKnown {
			faults.Append(entry.valueFault(fmt.Sprintf(
				"not checked, since the image's version is unknown or newer; in Valkey %s it %s", setup.Release, problem.Detail)))
		}
	}
	faults.Append(setup.obstacles(doubtful)...)
}

// UnusableDirectives finds values that parse, yet stop the server or shut the operator out.
func UnusableDirectives(setup *Setup, faults *fault.List) { faults.Append(setup.obstacles(certain)...) }

// IneffectiveDirectives warns of directives that do nothing here.
func IneffectiveDirectives(setup *Setup, faults *fault.List) {
	for _, entry := range setup.entries(entryRetired, entryKnown) {
		switch {
		case entry.class == entryRetired:
			faults.Append(entry.nameFault(fmt.Sprintf("is retired, and Valkey %s passes over it; remove it", setup.Release)))
		case entry.name == "databases" && setup.Mode == agent.ModeCluster && entry.text != cmp.Or(setup.given("cluster-databases"), "1"):
			faults.Append(entry.nameFault("has no effect in cluster mode; set cluster-databases"))
		case setup.Spec.Persistence == nil && ((entry.name == "appendonly" && entry.normal == "yes") || (entry.name == "save" && entry.text != "")):
			faults.Append(entry.nameFault("writes files that go with the pod, since there is no volume; add spec.persistence, or remove the directive"))
		case entry.name == "replica-priority" && entry.text == "0" && setup.operatorFailsOver:
			faults.Append(entry.nameFault("does not keep the operator from promoting a replica; remove it, and for that set spec.failover.mode to None"))
		}
	}
}

// DatabasesRemoved warns of fewer databases. Admission cannot see whether they hold keys, and a refusal would block a revert.
func DatabasesRemoved(before, after *workload.Workload, faults *fault.List) {
	name, fallback := "cluster-databases", int64(1)
	if after.Mode != agent.ModeCluster {
		name, fallback = "databases", 16
	}
	count := func(w *workload.Workload) int64 {
		n := fallback
		for _, written := range slices.Sorted(maps.Keys(w.Spec.Config)) {
			if text, _ := w.Spec.Config[written].Text(); strings.EqualFold(written, name) {
				n, _ = strconv.ParseInt(text, 10, 64)
			}
		}
		return n
	}
	if now := count(after); now > 0 && now < count(before) {
		faults.Add(Path(name), nil,
			"a server with keys in database %d or above will not start or sync, or will load them into another database; empty those databases first", now)
	}
}

// InvalidTypes finds values that are not a string, a whole number or a boolean.
func InvalidTypes(spec *v1alpha2.ServerSpec, faults *fault.List) {
	releases := catalog.Releases()
	for _, name := range slices.Sorted(maps.Keys(spec.Config)) {
		value := spec.Config[name]
		if _, ok := value.Text(); ok {
			continue
		}
		f := fault.Fault{
			Path: Path(name), Value: value,
			Detail:   `must be a string, a whole number or a boolean; write it in quotes as valkey.conf has it, such as "900 1", or remove the directive`,
			Identity: name + "=" + fault.JSON(value),
		}
		// Under a misspelt or foreign name the value may be a password too.
		if _, known := releases[len(releases)-1].Directive(name); !known || secretDirective.MatchString(name) {
			f.Value = nil
		}
		faults.Append(f)
	}
}
