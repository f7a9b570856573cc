package validation

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

// revisionSuffix is the most that a StatefulSet adds to its own name, for its pod's revision label.
const revisionSuffix = "-0123456789"

// name is the object's name. Only a file can lack one: the API server generates it before admission.
func (w *workload) name() string {
	if prefix := w.object.GetGenerateName(); w.object.GetName() == "" && prefix != "" {
		return prefix + "xxxxx"
	}
	return w.object.GetName()
}

// naming is how a set names its nodes.
func (w *workload) naming() topology.Naming {
	return topology.Naming{Owner: w.name(), Mode: render.ModeOfSet(w.set)}
}

// lastNode is the longest name of a node.
func (w *workload) lastNode() string {
	if w.set == nil {
		return w.name()
	}
	return w.naming().NodeName(lastPosition(w.set))
}

// longestLabel is the longest derived name that must fit a DNS label or a label's value, and what it names.
// The names of Secrets, ConfigMaps and claims may be far longer.
func (w *workload) longestLabel() (longest, what string) {
	consider := func(name, role string) {
		if len(name) > len(longest) {
			longest, what = name, role
		}
	}
	node := w.lastNode()
	consider(node, "the label value "+node)
	if w.set != nil {
		service := render.ReplicasServiceName(w.name())
		if w.set.sharded() {
			service = render.PeerServiceName(w.name(), lastPosition(w.set).Shard)
		}
		consider(service, "the Service name "+service)
	}
	if w.sample.Spec.AnnounceHostname != "" {
		consider(render.ObjectName(node), "the Service name "+render.ObjectName(node))
	}
	if workloadType(w.spec) == v1alpha2.WorkloadStatefulSet {
		consider(render.ObjectName(node)+revisionSuffix, "the revision label of StatefulSet "+render.ObjectName(node))
	}
	return longest, what
}

func nameTooLong(w *workload) []Fault {
	longest, what := w.longestLabel()
	excess := len(longest) - validation.DNS1123LabelMaxLength
	if excess <= 0 {
		return nil
	}
	fix := fmt.Sprintf("use a name of at most %d characters", len(w.name())-excess)
	if w.set != nil {
		small, set := *w, *w.set
		small.set, set.Spec.Shards, set.Spec.Replicas = &set, 1, nil
		if fitting, _ := small.longestLabel(); len(fitting) <= validation.DNS1123LabelMaxLength {
			fix += set.say(", or so few shards and replicas that their indices have fewer digits (one digit holds 10 shards or 9 replicas)",
				", or at most 9 replicas, so that their indices have one digit")
		}
	}
	return []Fault{{
		Path: "metadata.name", Value: w.name(), identity: "length", excess: int64(excess),
		Detail: fmt.Sprintf("%s would have %d characters, and Kubernetes allows %d; %s", what, len(longest), validation.DNS1123LabelMaxLength, fix),
	}}
}

func nameUnfit(w *workload) []Fault {
	dotsAllowed := w.node != nil && workloadType(w.spec) == v1alpha2.WorkloadDeployment && w.node.Spec.AnnounceHostname == ""
	if dotsAllowed || !strings.Contains(w.name(), ".") {
		return nil
	}
	return []Fault{{Path: "metadata.name", Value: w.name(), Detail: "becomes part of the names of StatefulSets and Services, which cannot have a dot; use '-' instead"}}
}

func isHostname(name string) bool {
	for label := range strings.SplitSeq(strings.ToLower(name), ".") {
		if len(validation.IsDNS1123Label(label)) > 0 {
			return false
		}
	}
	return len(name) <= validation.DNS1123SubdomainMaxLength
}

func invalidHostnames(w *workload, p *podspec.Problems) {
	const form = "must be a DNS name such as %s: parts of up to 63 letters, digits or inner '-', joined by single dots"
	if w.node != nil {
		if name := w.node.Spec.AnnounceHostname; name != "" && !isHostname(strings.TrimSuffix(name, ".")) {
			p.Add("spec.announceHostname", name, form, "cache.example.com")
		}
		return
	}
	networking := ptr.Deref(w.set.Spec.Networking, v1alpha2.Networking{})
	domain := cmp.Or(networking.ClusterDomain, v1alpha2.DefaultClusterDomain)
	plain := domain
	if networking.TLS == nil {
		plain = strings.TrimSuffix(domain, ".") // only a certificate cannot hold an absolute name
	}
	host := render.ObjectName(w.name())
	if !w.set.sharded() {
		host = render.ReplicasServiceName(w.name())
	} else if w.sample.Spec.AnnounceHostname != "" {
		host = render.ObjectName(w.lastNode())
	}
	used := networking.TLS != nil || w.sample.Spec.AnnounceHostname != ""
	prefix := host + "." + w.namespace() + ".svc."
	if !isHostname(plain) {
		p.Add("spec.networking.clusterDomain", domain, form, v1alpha2.DefaultClusterDomain)
	} else if used && networking.ClusterDomain != "" && len(prefix+domain) > validation.DNS1123SubdomainMaxLength {
		p.Add("spec.networking.clusterDomain", domain, "after %s it makes a DNS name of more than %d characters; shorten the domain or the name",
			prefix, validation.DNS1123SubdomainMaxLength)
	}
}

// RivalKind is the kind with which a kind cannot share a name in a namespace; empty if there is none.
func RivalKind(kind string) string {
	return map[string]string{v1alpha2.KindValkey: v1alpha2.KindValkeyCluster, v1alpha2.KindValkeyCluster: v1alpha2.KindValkey}[kind]
}

// nameTaken spares an update: of a pair that got in together, each must stay writable.
func nameTaken(write *Write) []Fault {
	rival := RivalKind(write.Object.Kind())
	if !write.RivalExists || write.Old != nil || rival == "" {
		return nil
	}
	return []Fault{{Path: "metadata.name", Value: write.Object.Get("metadata.name"), Detail: fmt.Sprintf(
		"a %s in this namespace has this name, and the two would need the same Service and Secrets; choose another name, or delete the %[1]s and wait until it is gone", rival)}}
}
