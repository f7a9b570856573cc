// Package metadata judges an object's name and the names derived from it, its topology labels and its failover annotation.
package metadata

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// revisionSuffix is the most that a StatefulSet adds to its own name, for its pod's revision label.
const revisionSuffix = "-0123456789"

// nameOf is the object's name. Only a file can lack one: the API server generates it before admission.
func nameOf(w *workload.Workload) string {
	if prefix := w.Object.GetGenerateName(); w.Object.GetName() == "" && prefix != "" {
		return prefix + "xxxxx"
	}
	return w.Object.GetName()
}

// namingOf is how a set names its nodes.
func namingOf(w *workload.Workload) topology.Naming {
	return topology.Naming{Owner: nameOf(w), Mode: w.Set.Mode}
}

// lastNode is the longest name of a node.
func lastNode(w *workload.Workload) string {
	if w.Set == nil {
		return nameOf(w)
	}
	return namingOf(w).NodeName(w.Set.LastPosition())
}

// longestLabel is the longest derived name that must fit a DNS label or a label's value, and what it names.
// The names of Secrets, ConfigMaps and claims may be far longer.
func longestLabel(w *workload.Workload) (longest, what string) {
	consider := func(name, role string) {
		if len(name) > len(longest) {
			longest, what = name, role
		}
	}
	node := lastNode(w)
	consider(node, "the label value "+node)
	if w.Set != nil {
		service := render.ReplicasServiceName(nameOf(w))
		if w.Set.Mode == agent.ModeCluster {
			service = render.PeerServiceName(nameOf(w), w.Set.LastPosition().Shard)
		}
		consider(service, "the Service name "+service)
	}
	if w.Sample.Spec.AnnounceHostname != "" || w.Sample.Spec.Service != nil {
		consider(render.ObjectName(node), "the Service name "+render.ObjectName(node))
	}
	if w.Set != nil && w.Set.Mode == agent.ModeCluster && render.External(w.Set.NodeSet) != nil {
		consider(render.ExternalServiceName(node), "the Service name "+render.ExternalServiceName(node))
	}
	if workload.Type(w.Spec) == v1alpha2.WorkloadStatefulSet {
		consider(render.ObjectName(node)+revisionSuffix, "the revision label of StatefulSet "+render.ObjectName(node))
	}
	return longest, what
}

// NameTooLong finds a name that leaves no room for the names derived from it.
func NameTooLong(w *workload.Workload, faults *fault.List) {
	longest, what := longestLabel(w)
	excess := len(longest) - validation.DNS1123LabelMaxLength
	if excess <= 0 {
		return
	}
	fix := fmt.Sprintf("use a name of at most %d characters", len(nameOf(w))-excess)
	if w.Set != nil {
		small, set := *w, *w.Set
		small.Set, set.Spec.Shards, set.Spec.Replicas = &set, 1, nil
		if fitting, _ := longestLabel(&small); len(fitting) <= validation.DNS1123LabelMaxLength {
			fix += set.Say(", or so few shards and replicas that their indices have fewer digits (one digit holds 10 shards or 9 replicas)",
				", or at most 9 replicas, so that their indices have one digit")
		}
	}
	faults.Append(fault.Fault{
		Path: "metadata.name", Value: nameOf(w), Identity: "length", Excess: int64(excess),
		Detail: fmt.Sprintf("%s would have %d characters, and Kubernetes allows %d; %s", what, len(longest), validation.DNS1123LabelMaxLength, fix),
	})
}

// NameUnfit finds a dot in a name that becomes part of a DNS label.
func NameUnfit(w *workload.Workload, faults *fault.List) {
	dotsAllowed := w.Node != nil && workload.Type(w.Spec) == v1alpha2.WorkloadDeployment && w.Node.Spec.AnnounceHostname == "" && w.Node.Spec.Service == nil
	if dotsAllowed || !strings.Contains(nameOf(w), ".") {
		return
	}
	faults.Add("metadata.name", nameOf(w), "becomes part of the names of StatefulSets and Services, which cannot have a dot; use '-' instead")
}

func isHostname(name string) bool {
	for label := range strings.SplitSeq(strings.ToLower(name), ".") {
		if len(validation.IsDNS1123Label(label)) > 0 {
			return false
		}
	}
	return len(name) <= validation.DNS1123SubdomainMaxLength
}

// InvalidHostnames checks the DNS names that servers announce and certificates hold.
func InvalidHostnames(w *workload.Workload, faults *fault.List) {
	const form = "must be a DNS name such as %s: parts of up to 63 letters, digits or inner '-', joined by single dots"
	check := func(path, name, example string) {
		if name != "" && !isHostname(strings.TrimSuffix(name, ".")) {
			faults.Add(path, name, form, example)
		}
	}
	if w.Node != nil {
		check("spec.announceHostname", w.Node.Spec.AnnounceHostname, "cache.example.com")
		check("spec.clusterDomain", w.Node.Spec.ClusterDomain, v1alpha2.DefaultClusterDomain)
		return
	}
	if tls := w.Set.TLS(); tls != nil && tls.ServerName != "" && !isHostname(tls.ServerName) {
		faults.Add("spec.networking.tls.serverName", tls.ServerName, form, "cache.example.com")
	}
	networking := ptr.Deref(w.Set.Spec.Networking, v1alpha2.Networking{})
	domain := cmp.Or(networking.ClusterDomain, v1alpha2.DefaultClusterDomain)
	host := render.ObjectName(nameOf(w))
	if w.Set.Mode != agent.ModeCluster {
		host = render.ReplicasServiceName(nameOf(w))
	} else if w.Sample.Spec.AnnounceHostname != "" {
		host = render.ObjectName(lastNode(w))
	}
	used := networking.TLS != nil || w.Sample.Spec.AnnounceHostname != ""
	prefix := host + "." + cmp.Or(w.Sample.Namespace, corev1.NamespaceDefault) + ".svc."
	if !isHostname(strings.TrimSuffix(domain, ".")) {
		faults.Add("spec.networking.clusterDomain", domain, form, v1alpha2.DefaultClusterDomain)
	} else if used && networking.ClusterDomain != "" && len(prefix+domain) > validation.DNS1123SubdomainMaxLength {
		faults.Add("spec.networking.clusterDomain", domain, "after %s it makes a DNS name of more than %d characters; shorten the domain or the name",
			prefix, validation.DNS1123SubdomainMaxLength)
	}
}
