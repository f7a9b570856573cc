package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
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
		s.openDefault, s.replicas = users.DefaultNeedsNoPassword(w.Object, w.Set.Spec.Users), int64(w.Set.Replicas())
		s.servers = max(1, int64(w.Set.Spec.Shards)) * (s.replicas + 1)
	} else {
		s.openDefault, s.replicas = w.Node.Spec.UsersACLSecretName == "" && render.MarkedOpen(w.Object), int64(ptr.Deref(w.Node.Spec.Peers, v1alpha2.Peers{}).Count)
		s.servers = s.replicas + 1
	}
	if instance := w.Valkey(); instance != nil {
		s.operatorFailsOver = s.replicas > 0 && ptr.Deref(instance.Spec.Failover, v1alpha2.Failover{}).Mode != v1alpha2.FailoverNone
	}
	s.config = s.readConfig()
	return s
}

// entries returns the keys of these classes.
func (s *Setup) entries(classes ...entryClass) []configEntry {
	var entries []configEntry
	for _, entry := range s.config {
		if slices.Contains(classes, entry.class) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// readConfig leaves out values of a wrong type, which InvalidConfigType reports.
func (s *Setup) readConfig() []configEntry {
	var entries []configEntry
	for _, written := range slices.Sorted(maps.Keys(s.Spec.Config)) {
		entry := s.classify(written)
		text, ok := s.Spec.Config[written].Text()
		if text == `""` && entry.class == entryKnown && entry.directive.Type != catalog.TypeString {
			text = ""
		}
		if entry.text = text; ok {
			entries = append(entries, entry)
		}
	}
	return entries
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
	case confgrammar.Retired(s.Release, written):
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

func (s *Setup) parse(entry configEntry) (normal string, _ *confgrammar.Problem) {
	switch {
	case entry.class == entryKnown:
		return confgrammar.Parse(s.Release, entry.directive, entry.text)
	case entry.class == entryModule && strings.TrimSpace(entry.text) == "":
		return "", &confgrammar.Problem{Detail: "must be the path of a module in the image, and then its arguments"}
	}
	return entry.text, confgrammar.CheckText(entry.text)
}
