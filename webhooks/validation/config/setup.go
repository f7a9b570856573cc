package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/users"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// Setup is a rendered workload, with what else decides whether its servers take their config.
type Setup struct {
	*workload.Workload
	// openDefault is true where the user "default" is known to need no password.
	openDefault bool
	// operatorFailsOver is true of a Valkey that has a replica to promote, and is to promote it.
	operatorFailsOver bool
	// servers counts the set's members, and replicas the other members of one shard.
	servers, replicas int64
	// config is spec.config, in the order in which rendering reads it.
	config []configEntry
}

// NewSetup takes a workload that has been rendered.
func NewSetup(w *workload.Workload) *Setup {
	s := &Setup{Workload: w}
	if w.Set != nil {
		s.openDefault, s.replicas = users.DefaultNeedsNoPassword(w.Set), int64(w.Set.Replicas())
		s.servers = max(1, int64(w.Set.Spec.Shards)) * (s.replicas + 1)
	} else {
		s.openDefault, s.replicas = w.Node.Spec.UsersACLSecretName == "" && render.MarkedOpen(w.Object), int64(ptr.Deref(w.Node.Spec.Peers, v1alpha2.Peers{}).Count)
		s.servers = s.replicas + 1
	}
	if instance := w.Valkey(); instance != nil {
		s.operatorFailsOver = s.replicas > 0 && ptr.Deref(instance.Spec.Failover, v1alpha2.Failover{}).Mode != v1alpha2.FailoverNone
	}
	for _, written := range slices.Sorted(maps.Keys(s.Spec.Config)) {
		// InvalidConfigType reports a value of a wrong type.
		if text, ok := s.Spec.Config[written].Text(); ok {
			entry := s.classify(written)
			if text == `""` && entry.class == entryKnown && entry.directive.Type != catalog.TypeString {
				text = ""
			}
			s.config = append(s.config, s.withValue(entry, text))
		}
	}
	return s
}

// entries returns the keys of these classes.
func (s *Setup) entries(classes ...entryClass) []configEntry {
	return slices.DeleteFunc(slices.Clone(s.config), func(entry configEntry) bool { return !slices.Contains(classes, entry.class) })
}

// given is the value that spec.config gives a directive; empty if there is none.
func (s *Setup) given(name string) string {
	if i := slices.IndexFunc(s.config, func(entry configEntry) bool { return entry.name == name }); i >= 0 {
		return s.config[i].text
	}
	return ""
}

func (s *Setup) classify(written string) configEntry {
	entry := configEntry{written: written, name: strings.ToLower(written), class: entryUnknown}
	directive, known := s.Release.Directive(written)
	if known {
		entry.name, entry.directive = directive.Name, directive
	}
	_, owned := render.OwnedDirectiveOf(s.Sample, entry.name)
	switch {
	case !known && !confgrammar.WellFormed(written):
	case owned:
		entry.class = entryOwned
	case known:
		entry.class = entryKnown
	case entry.name == confgrammar.LoadModule:
		entry.class = entryModule
	case forbiddenWords[entry.name] != "":
		entry.class = entryForbidden
	case slices.Contains(s.Release.Retired, strings.ToLower(written)):
		entry.class = entryRetired
	case !s.VersionKnown || s.Modules && strings.Contains(written, "."):
		entry.class = entryUnverified
	}
	return entry
}

// whyOwned says why a directive of the class entryOwned, which the message calls subject, cannot be set, and what to do instead.
func (s *Setup) whyOwned(name, subject string) string {
	instead, _ := render.OwnedDirectiveOf(s.Sample, name)
	if s.Mode != agent.ModeReplication || !strings.HasPrefix(name, "cluster-") {
		return "the operator controls " + subject + "; " + instead
	}
	if name == "cluster-databases" {
		instead = "set databases"
	}
	return subject + " is for cluster mode, which a Valkey does not run; " + instead
}

// withValue gives an entry its text, and parses that.
func (s *Setup) withValue(entry configEntry, text string) configEntry {
	entry.text = text
	switch {
	case entry.class == entryKnown:
		entry.normal, entry.problem = confgrammar.Parse(s.Release, entry.directive, text)
	case entry.class == entryModule && strings.TrimSpace(text) == "":
		entry.problem = &confgrammar.Problem{Detail: "must be the path of a module in the image, and then its arguments"}
	default:
		entry.normal, entry.problem = text, confgrammar.CheckText(text)
	}
	return entry
}

// secretDirective matches the directives that hold a password, which no message may repeat.
var secretDirective = regexp.MustCompile(`(?i)(pass|password|primaryauth|masterauth)$`)

// Path is the path of a directive. It cuts a key that is a pasted line, since the rest of that may be a password.
func Path(name string) string {
	if words := strings.Fields(name); len(words) > 1 {
		name = words[0] + " ..."
	}
	return "spec.config[" + name + "]"
}

// entryClass sorts the keys of spec.config by what can be said of their names.
type entryClass int

const (
	entryKnown entryClass = iota
	entryModule
	entryForbidden
	entryOwned
	entryRetired
	entryUnverified
	entryUnknown
)

// configEntry is one key of spec.config.
type configEntry struct {
	written string
	// name is the canonical name, or else the written one in lower case.
	name string
	// text is the value that rendering gives to the server.
	text      string
	class     entryClass
	directive catalog.Directive
	// normal is the normal form of a text that parses, and problem is why another does not.
	normal  string
	problem *confgrammar.Problem
}

// nameFault never shows the value: under a misspelt or foreign name it may be a password.
func (e configEntry) nameFault(detail string) fault.Fault {
	return fault.Fault{Path: Path(e.written), Detail: detail, Identity: e.name + "=" + e.text}
}

// valueFault shows the value unless it is free text, or has a second line that may hold anything.
func (e configEntry) valueFault(detail string) fault.Fault {
	f := e.nameFault(detail)
	if e.class == entryKnown && !secretDirective.MatchString(e.name) && e.name != "hash-seed" && confgrammar.CheckText(e.text) == nil {
		f.Value = e.text
	}
	return f
}
