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
	meta := w.metadata()
	if meta.Name == "" && meta.GenerateName != "" {
		return meta.GenerateName + "xxxxx"
	}
	return meta.Name
}

// lastNode is the longest name of a node. With no replicas, a roll may add a temporary one.
func (w *workload) lastNode() string {
	if w.cluster == nil {
		return w.name()
	}
	return topology.Position{Shard: max(int(w.cluster.Spec.Shards), 1) - 1, Index: max(replicasOf(w.cluster), 1)}.NodeName(w.name())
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
	if w.cluster != nil {
		service := render.PeerServiceName(w.name(), max(int(w.cluster.Spec.Shards), 1)-1)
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
	if w.cluster != nil {
		small, cluster := *w, *w.cluster
		small.cluster, cluster.Spec.Shards, cluster.Spec.Replicas = &cluster, 1, nil
		if fitting, _ := small.longestLabel(); len(fitting) <= validation.DNS1123LabelMaxLength {
			fix += ", or so few shards and replicas that their indices have fewer digits (one digit holds 10 shards or 9 replicas)"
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
	networking := ptr.Deref(w.cluster.Spec.Networking, v1alpha2.Networking{})
	domain := cmp.Or(networking.ClusterDomain, v1alpha2.DefaultClusterDomain)
	plain := domain
	if networking.TLS == nil {
		plain = strings.TrimSuffix(domain, ".") // only a certificate cannot hold an absolute name
	}
	owner := w.name()
	if w.sample.Spec.AnnounceHostname != "" {
		owner = w.lastNode()
	}
	used := networking.TLS != nil || w.sample.Spec.AnnounceHostname != ""
	prefix := render.ObjectName(owner) + "." + w.namespace() + ".svc."
	if !isHostname(plain) {
		p.Add("spec.networking.clusterDomain", domain, form, v1alpha2.DefaultClusterDomain)
	} else if used && networking.ClusterDomain != "" && len(prefix+domain) > validation.DNS1123SubdomainMaxLength {
		p.Add("spec.networking.clusterDomain", domain, "after %s it makes a DNS name of more than %d characters; shorten the domain or the name",
			prefix, validation.DNS1123SubdomainMaxLength)
	}
}
