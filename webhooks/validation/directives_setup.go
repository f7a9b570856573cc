package validation

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/confgrammar"
)

// serverSetup is what decides whether a server takes its config and its users, for any kind.
type serverSetup struct {
	spec *v1alpha2.ServerSpec
	// node is the workload's sample, and server its rendered container.
	node   *v1alpha2.ValkeyNode
	server *corev1.Container
	// patches are the entries of spec.containers for the server, in the order in which they apply.
	patches []*corev1.Container
	release *catalog.Release
	// versionKnown is false where release is only the nearest one to the image's.
	versionKnown bool
	// clustered is true in cluster mode, and replicated in a Valkey. A plain server is neither.
	clustered, replicated bool
	tls                   bool
	// modules is false only where nothing could load one.
	modules bool
	// openDefault is true where the user "default" is known to need no password.
	openDefault bool
	// operatorFailsOver is true of a Valkey that has a replica to promote, and is to promote it.
	operatorFailsOver bool
	// servers counts the set's members, and replicas the other members of one shard.
	servers, replicas int64
	// config is spec.config, in the order in which rendering reads it.
	config []configEntry
}

// newServerSetup needs the workload's pod.
func newServerSetup(w *workload) *serverSetup {
	s := &serverSetup{
		spec: w.spec, node: w.sample, server: &w.containers[0].Container,
		clustered: render.ModeOf(w.sample) == agent.ModeCluster, replicated: render.ModeOf(w.sample) == agent.ModeReplication, tls: w.sample.Spec.TLS != nil,
	}
	// The pod lacks the patches where one of them cannot be merged.
	image := w.spec.ServerImage()
	for i := range w.spec.Containers {
		if patch := &w.spec.Containers[i]; patch.Name == render.ServerContainer {
			s.patches, image = append(s.patches, patch), cmp.Or(patch.Image, image)
		}
	}
	s.release, s.versionKnown = catalog.ForImage(image)
	s.modules = s.mayLoadModule()

	if w.set != nil {
		s.openDefault, s.replicas = defaultNeedsNoPassword(w.object, w.set.Spec.Users), int64(replicasOf(w.set))
		s.servers = max(1, int64(w.set.Spec.Shards)) * (s.replicas + 1)
	} else {
		s.openDefault, s.replicas = w.node.Spec.UsersACLSecretName == "" && render.MarkedOpen(w.object), int64(ptr.Deref(w.node.Spec.Peers, v1alpha2.Peers{}).Count)
		s.servers = s.replicas + 1
	}
	if instance := w.instance(); instance != nil {
		s.operatorFailsOver = s.replicas > 0 && ptr.Deref(instance.Spec.Failover, v1alpha2.Failover{}).Mode != v1alpha2.FailoverNone
	}
	s.config = s.readConfig()
	return s
}

// mayLoadModule counts a base config, which admission cannot see.
func (s *serverSetup) mayLoadModule() bool {
	for name := range s.spec.Config {
		if strings.EqualFold(name, confgrammar.LoadModule) {
			return true
		}
	}
	return s.node.Spec.ServerConfigMapName != "" || slices.ContainsFunc(s.patches, func(patch *corev1.Container) bool {
		return len(patch.Command) > 0 || slices.ContainsFunc(patch.Args, func(arg string) bool {
			arg = strings.ToLower(arg)
			// The kubelet expands $(NAME), which can become any argument.
			return strings.HasPrefix(arg, "--"+confgrammar.LoadModule) || strings.HasPrefix(arg, "--include") || strings.HasPrefix(arg, "$(")
		})
	})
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
}

// entries returns the keys of these classes.
func (s *serverSetup) entries(classes ...entryClass) []configEntry {
	var entries []configEntry
	for _, entry := range s.config {
		if slices.Contains(classes, entry.class) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// readConfig leaves out values of a wrong type, which InvalidConfigType reports.
func (s *serverSetup) readConfig() []configEntry {
	var entries []configEntry
	for _, written := range slices.Sorted(maps.Keys(s.spec.Config)) {
		entry := s.classify(written)
		text, ok := s.spec.Config[written].Text()
		if text == `""` && entry.class == entryKnown && entry.directive.Type != catalog.TypeString {
			text = ""
		}
		if entry.text = text; ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (s *serverSetup) classify(written string) configEntry {
	entry := configEntry{written: written, name: strings.ToLower(written), class: entryUnknown}
	directive, known := s.release.Directive(written)
	if known {
		entry.name, entry.directive = directive.Name, directive
	}
	_, owned := render.OwnedDirectiveOf(s.node, entry.name)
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
	case confgrammar.Retired(s.release, written):
		entry.class = entryRetired
	case !s.versionKnown || s.modules && strings.Contains(written, "."):
		entry.class = entryUnverified
	}
	return entry
}

// whyOwned says why a directive of the class entryOwned, which the message calls subject, cannot be set, and what to do instead.
func (s *serverSetup) whyOwned(name, subject string) string {
	instead, _ := render.OwnedDirectiveOf(s.node, name)
	if !s.replicated || !strings.HasPrefix(name, "cluster-") {
		return "the operator controls " + subject + "; " + instead
	}
	if name == "cluster-databases" {
		instead = "set databases"
	}
	return subject + " is for cluster mode, which a Valkey does not run; " + instead
}

func (s *serverSetup) parse(entry configEntry) (normal string, _ *confgrammar.Problem) {
	switch {
	case entry.class == entryKnown:
		return confgrammar.Parse(s.release, entry.directive, entry.text)
	case entry.class == entryModule && strings.TrimSpace(entry.text) == "":
		return "", &confgrammar.Problem{Detail: "must be the path of a module in the image, and then its arguments"}
	}
	return entry.text, confgrammar.CheckText(entry.text)
}

// nameFault never shows the value: under a misspelt or foreign name it may be a password.
func (e configEntry) nameFault(detail string) Fault {
	return Fault{Path: configPath(e.written), Detail: detail, identity: e.name + "=" + e.text}
}

// valueFault shows the value unless it is free text, or has a second line that may hold anything.
func (e configEntry) valueFault(detail string) Fault {
	fault := e.nameFault(detail)
	if e.class == entryKnown && !secretDirective.MatchString(e.name) && e.name != "hash-seed" && confgrammar.CheckText(e.text) == nil {
		fault.Value = e.text
	}
	return fault
}
