package valkeynode

import (
	"maps"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// liveValues are the managed directives that this server can take: as in the spec, or else at their defaults.
func (p *pass) liveValues(s *server) map[string]string {
	release, _ := catalog.ForVersion(s.info["valkey_version"])
	values := map[string]string{}
	for _, name := range p.status.ManagedDirectives {
		directive, _ := release.Directive(name)
		value, set := p.rendered.Directives.Live[name]
		switch {
		case !directive.Mutable:
			// It is for the image that the pod is about to get.
		case p.awaitsMemoryLimit(s, name):
		case !set && strings.HasPrefix(name, "tls-") && p.rendered.Directives.Boot[name] != "":
			// It was set live while TLS was being turned on.
			values[name] = p.rendered.Directives.Boot[name]
		case !set && strings.HasPrefix(name, "tls-") && p.node.Spec.TLS == nil && s.endpoint.TLS.ServerName != "":
			// Its clients with TLS are served as before until the pod rolls.
		case !set:
			values[name] = directive.Default
		case name == "client-output-buffer-limit":
			// The server changes only the classes that are named.
			values[name] = strings.TrimSpace(directive.Default + " " + value)
		default:
			values[name] = value
		}
	}
	return values
}

// awaitsMemoryLimit reports a directive that was chosen for a limit that the pod does not have yet.
// A user's own lower maxmemory does not wait, since it is how a cache is shrunk before its limit is.
func (p *pass) awaitsMemoryLimit(s *server, name string) bool {
	if !render.InMemoryBudget(name) || podstate.Revision(p.pod) == p.rendered.Revision {
		return false
	}
	have, want := podstate.MemoryLimit(p.pod), p.rendered.Template.Spec.Containers[0].Resources.Limits.Memory().Value()
	_, given := p.rendered.Directives.Given[name]
	lowered := want > 0 && (have == 0 || want < have)
	if lowered && podstate.Resizing(p.pod) {
		return false // the limit falls only after the budget has
	}
	return (have != want || (p.raisesMaxMemory(s) && (podstate.Resizing(p.pod) || p.differsOnlyInSize()))) && (!given || (name == "maxmemory" && !lowered))
}

// differsOnlyInSize reports a pod that a resize could bring to the rendered revision.
func (p *pass) differsOnlyInSize() bool {
	return p.pod.Annotations[render.AnnotationResizeBase] == p.rendered.Size().Base
}

// raisesMaxMemory compares the spec with the server. After a resize, its set says when the replicas have room for that.
func (p *pass) raisesMaxMemory(s *server) bool {
	now, next := s.info.Int("maxmemory"), p.rendered.MaxMemory()
	return now > 0 && (next == 0 || next > now)
}

// withholdVolumeDefaults takes those defaults out of the rendered config that a node from an earlier operator
// has not taken on yet, and returns them. Its volume and its limit were not chosen with them in mind.
func (p *pass) withholdVolumeDefaults() map[string]string {
	isNew := (p.workload == nil && len(p.node.Status.ManagedDirectives) == 0) || (p.node.Status.ObservedGeneration == 0 && render.HasDefaults(specOf(p.workload).annotations))
	withheld, directives := map[string]string{}, p.rendered.Directives
	if isNew || p.node.Spec.Persistence == nil {
		return withheld
	}
	for _, name := range render.VolumeDefaults {
		value, set := directives.Live[name]
		if _, given := directives.Given[name]; set && !given && !slices.Contains(p.node.Status.ManagedDirectives, name) {
			withheld[name] = value
		}
	}
	_, saveGiven := directives.Given["save"]
	if _, waits := withheld["appendonly"]; waits && !saveGiven {
		// Snapshots end only when the append-only file begins.
		withheld["save"] = directives.Live["save"]
	}
	maps.DeleteFunc(directives.Live, func(name, _ string) bool { _, waits := withheld[name]; return waits })
	return withheld
}

// adoptVolumeDefaults gives them to a server that has room for them.
func (p *pass) adoptVolumeDefaults(s *server, withheld map[string]string) {
	data, limit := s.info.Int("used_memory_dataset"), podstate.MemoryLimit(p.pod)
	// Two generations of the append-only file, the writes between them, and the snapshot at a stop.
	onDisk := p.claim != nil && p.claim.Status.Capacity.Storage().Value() >= 4*data
	// An earlier agent neither watches a fork's memory, nor loads transactions under any default user.
	inPod := render.HasDefaults(p.pod.Annotations) ||
		((limit == 0 || 2*s.info.Int("used_memory_rss") < limit) && p.acl != nil && agent.LoadsEverything(p.acl.DefaultRules()))
	deferred := false
	for name, value := range withheld {
		// Compression is what fills the memory of a fork, so a tight pod needs that change the most.
		if onDisk && (inPod || name == "rdbcompression") {
			p.rendered.Directives.Live[name] = value
		} else {
			deferred = true
		}
	}
	p.setNotice(v1alpha2.ConditionDefaultsDeferred, deferred, "")
	p.manageDirectives()
}

// manageDirectives remembers the rendered directives, so that one that leaves the config returns to its default.
func (p *pass) manageDirectives() {
	names := slices.Concat(p.status.ManagedDirectives, slices.Collect(maps.Keys(p.rendered.Directives.Live)))
	p.status.ManagedDirectives = slices.Compact(slices.Sorted(slices.Values(names)))
}
