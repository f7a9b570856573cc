package validation

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/confgrammar"
)

// serverSetup is what decides whether a server takes its config and its users, for either kind.
type serverSetup struct {
	spec *v1alpha2.ServerSpec
	// patches are the entries of spec.containers for the server, in the order in which they apply.
	patches []*corev1.Container
	release *catalog.Release
	// versionKnown is false where release is only the nearest one to the image's.
	versionKnown bool
	clustered    bool
	tls          bool
	// baseConfig is true where a file that admission cannot see comes before the config.
	baseConfig bool
	// openDefault is true where the user "default" is known to need no password.
	openDefault bool
	// servers counts the cluster's members, and replicas the other members of one shard.
	servers, replicas int64
}

func newServerSetup(spec *v1alpha2.ServerSpec) *serverSetup {
	setup := &serverSetup{spec: spec}
	image := spec.ServerImage()
	for i := range spec.Containers {
		if patch := &spec.Containers[i]; patch.Name == render.ServerContainer {
			setup.patches, image = append(setup.patches, patch), cmp.Or(patch.Image, image)
		}
	}
	setup.release, setup.versionKnown = catalog.ForImage(image)
	return setup
}

func serverSetupOfCluster(cluster *v1alpha2.ValkeyCluster) *serverSetup {
	setup := newServerSetup(&cluster.Spec.ServerSpec)
	setup.clustered, setup.tls = true, render.TLSSecretName(cluster) != ""
	setup.openDefault = defaultNeedsNoPassword(cluster.Spec.Users)
	setup.replicas = int64(ptr.Deref(cluster.Spec.Replicas, 0))
	setup.servers = max(1, int64(cluster.Spec.Shards)) * (setup.replicas + 1)
	return setup
}

func serverSetupOfNode(node *v1alpha2.ValkeyNode) *serverSetup {
	setup := newServerSetup(&node.Spec.ServerSpec)
	setup.clustered, setup.tls = render.Clustered(node), node.Spec.TLS != nil
	setup.baseConfig, setup.openDefault = node.Spec.ServerConfigMapName != "", node.Spec.UsersACLSecretName == ""
	setup.replicas = int64(ptr.Deref(node.Spec.Peers, v1alpha2.Peers{}).Count)
	setup.servers = setup.replicas + 1
	return setup
}

// directivesOfCluster makes rules about a server's setup into rules about a cluster.
func directivesOfCluster(rules []rule[serverSetup]) []rule[v1alpha2.ValkeyCluster] {
	return throughSetup(rules, serverSetupOfCluster)
}

// directivesOfNode makes rules about a server's setup into rules about a node.
func directivesOfNode(rules []rule[serverSetup]) []rule[v1alpha2.ValkeyNode] {
	return throughSetup(rules, serverSetupOfNode)
}

func throughSetup[T any](rules []rule[serverSetup], setupOf func(*T) *serverSetup) []rule[T] {
	adapted := make([]rule[T], len(rules))
	for i, r := range rules {
		adapted[i] = rule[T]{name: r.name, check: func(object *T) []Fault { return r.check(setupOf(object)) }}
	}
	return adapted
}

// mayLoadModule is false only where nothing could load one.
func (s *serverSetup) mayLoadModule() bool {
	for name := range s.spec.Config {
		if strings.EqualFold(name, confgrammar.LoadModule) {
			return true
		}
	}
	return s.baseConfig || slices.ContainsFunc(s.patches, func(patch *corev1.Container) bool {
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

// entries returns the keys of these classes, in the order in which rendering reads them.
// It leaves out values of a wrong type, which InvalidConfigType reports.
func (s *serverSetup) entries(classes ...entryClass) []configEntry {
	var entries []configEntry
	modules := s.mayLoadModule()
	for _, written := range slices.Sorted(maps.Keys(s.spec.Config)) {
		entry := s.classify(written, modules)
		if !slices.Contains(classes, entry.class) {
			continue
		}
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

func (s *serverSetup) classify(written string, modules bool) configEntry {
	entry := configEntry{written: written, name: strings.ToLower(written), class: entryUnknown}
	directive, known := s.release.Directive(written)
	switch {
	case known:
		entry.name, entry.directive, entry.class = directive.Name, directive, entryKnown
		if _, owned := render.OwnedDirective(directive.Name, s.clustered); owned {
			entry.class = entryOwned
		}
	case !confgrammar.WellFormed(written):
	case entry.name == confgrammar.LoadModule:
		entry.class = entryModule
	case forbiddenWords[entry.name] != "":
		entry.class = entryForbidden
	case confgrammar.Retired(s.release, written):
		entry.class = entryRetired
	case !s.versionKnown || modules && strings.Contains(written, "."):
		entry.class = entryUnverified
	}
	return entry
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
