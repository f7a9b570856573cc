package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// What this file adds to a pod is no part of its revision, so that upgrading the operator restarts nothing.
const (
	// annotationDefaults holds defaultsVersion, which rises whenever a running pod would gain by a roll.
	annotationDefaults = "valkey.io/pod-defaults"
	defaultsVersion    = "2"
	// revisionExporterImage stands for the default image in a pod's revision, whatever that default is today.
	revisionExporterImage = "oliver006/redis_exporter:v1.80.0"
)

// HasDefaults reports whether the annotations of a pod or a template show today's defaults and agent.
func HasDefaults(annotations map[string]string) bool {
	return annotations[annotationDefaults] == defaultsVersion
}

// WithDefaults is the pod with today's defaults. set is nil for a bare node.
func (p *Pod) WithDefaults(node *v1alpha2.ValkeyNode, set v1alpha2.NodeSet) *Pod {
	pod := *p
	pod.Template = *p.Template.DeepCopy()
	pod.Template.Annotations[annotationDefaults] = defaultsVersion
	if node.Spec.WorkloadType != v1alpha2.WorkloadDeployment {
		pod.Template.Annotations[AnnotationResizeBase] = p.Size().Base // a Deployment never resizes, and restarts for any change
	}
	spec := &pod.Template.Spec

	cliSecret := NodeSecretName(node.Name)
	if set != nil {
		cliSecret = SystemPasswordsName(set.GetName())
		preferApart(spec, node, set)
	}
	// Every release of valkey-cli reads this name, and prefers VALKEYCLI_AUTH if a user sets that.
	addVariable(&spec.Containers[0], corev1.EnvVar{Name: "REDISCLI_AUTH", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: cliSecret}, Key: agent.DefaultUser, Optional: ptr.To(true),
	}}})
	if node.Spec.Exporter.IsEnabled() {
		exporter := &spec.Containers[1]
		// That endpoint logs in, with the exporter's password, to any address that a caller names.
		addVariable(exporter, corev1.EnvVar{Name: "REDIS_EXPORTER_DISABLE_SCRAPE_ENDPOINT", Value: "true"})
		named := func(patch corev1.Container) bool { return patch.Name == ExporterContainer && patch.Image != "" }
		if node.Spec.Exporter.Image == "" && !slices.ContainsFunc(node.Spec.Containers, named) {
			exporter.Image = v1alpha2.DefaultExporterImage
		}
	}
	return &pod
}

func addVariable(container *corev1.Container, variable corev1.EnvVar) {
	if !slices.ContainsFunc(container.Env, func(given corev1.EnvVar) bool { return given.Name == variable.Name }) {
		container.Env = append(container.Env, variable)
	}
}

// preferApart has a shard's pods prefer different machines and then different zones, where the spec has no rule for that.
func preferApart(spec *corev1.PodSpec, node *v1alpha2.ValkeyNode, set v1alpha2.NodeSet) {
	scheduling := ptr.Deref(set.SharedSpec().Scheduling, v1alpha2.Scheduling{})
	if scheduling.Affinity != nil && scheduling.Affinity.PodAffinity != nil {
		return // the user draws pods together
	}
	byNode, byZone := Spreads(scheduling)
	for _, level := range []struct {
		rule   *v1alpha2.SpreadRule
		key    string
		weight int32
	}{{byNode.Shard, corev1.LabelHostname, 100}, {byZone.Shard, corev1.LabelTopologyZone, 50}} {
		if level.rule != nil && level.rule.Mode != "" {
			continue
		}
		apart := antiAffinity(&spec.Affinity)
		apart.PreferredDuringSchedulingIgnoredDuringExecution = append(apart.PreferredDuringSchedulingIgnoredDuringExecution, corev1.WeightedPodAffinityTerm{
			Weight:          level.weight,
			PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: level.key, LabelSelector: permanentPods(node.Labels, v1alpha2.LabelShardIndex)},
		})
	}
}
