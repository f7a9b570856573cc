// Package takeover holds what is particular to the pods that upstream's operator made: root servers
// with no agent, whose _operator user may do little more than report, meet and fail over.
// Each runs on as it is until its turn in the roll.
package takeover

import (
	"cmp"
	"context"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// Is reports whether there is a pod, and upstream's operator made it.
func Is(pod *corev1.Pod) bool {
	// A pod of ours may lose its annotation to a hand edit, but not its agent.
	return pod != nil && podstate.Revision(pod) == "" && render.AgentOf(&pod.Spec) == render.Agent{}
}

// RemoveConfig deletes the ConfigMap that upstream's operator kept for a cluster or a bare node,
// once no pod, workload or node names it. Upstream's pods boot from it, and run its scripts as their probes.
func RemoveConfig(ctx context.Context, writer *owned.Writer, owner client.Object) error {
	config, err := writer.Get(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: render.ObjectName(owner.GetName())}})
	if err != nil || config == nil || !metav1.IsControlledBy(config, owner) {
		return err
	}
	// The cache answers while the roll lasts. Only the API server can tell that the last user has gone.
	for _, reader := range []client.Reader{writer.Client, writer.API} {
		if used, err := inUse(ctx, reader, config); used || err != nil {
			return err
		}
	}
	return writer.Remove(ctx, owner, config)
}

func inUse(ctx context.Context, reader client.Reader, config client.Object) (bool, error) {
	var (
		nodes        v1alpha2.ValkeyNodeList
		statefulSets appsv1.StatefulSetList
		deployments  appsv1.DeploymentList
		pods         corev1.PodList
	)
	// This is what the cache holds, so that both readers look at the same objects.
	namespace, ours := client.InNamespace(config.GetNamespace()), client.MatchingLabels{render.LabelManagedBy: render.ManagedBy}
	if err := cmp.Or(
		reader.List(ctx, &nodes, namespace),
		reader.List(ctx, &statefulSets, namespace, ours),
		reader.List(ctx, &deployments, namespace, ours),
		reader.List(ctx, &pods, namespace, ours),
	); err != nil {
		return false, err
	}
	mounts := func(pod corev1.PodSpec) bool {
		return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == config.GetName() })
	}
	return slices.ContainsFunc(nodes.Items, func(n v1alpha2.ValkeyNode) bool { return n.Spec.ServerConfigMapName == config.GetName() }) ||
		slices.ContainsFunc(statefulSets.Items, func(s appsv1.StatefulSet) bool { return mounts(s.Spec.Template.Spec) }) ||
		slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return mounts(d.Spec.Template.Spec) }) ||
		slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return mounts(p.Spec) && !remains(p) }), nil
}

// remains are what an eviction leaves of a pod. They never run again, and may be kept for days.
func remains(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && (pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded)
}

// SecretsOf names the Secrets that upstream's pod mounts or takes variables from. Their names differ between releases.
func SecretsOf(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			names = append(names, volume.Secret.SecretName)
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	for _, variable := range serverOf(pod).Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			names = append(names, variable.ValueFrom.SecretKeyRef.Name)
		}
	}
	return names
}

// MountsUsers reports a pod of upstream's that has an ACL file.
func MountsUsers(pod *corev1.Pod) bool { return volumeAt(pod, agent.UsersDir).Name != "" }

// volumeAt is the volume that the server mounts in a folder; zero if there is none.
func volumeAt(pod *corev1.Pod, folder string) corev1.Volume {
	for _, mount := range serverOf(pod).VolumeMounts {
		if i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); i >= 0 && path.Clean(mount.MountPath) == folder {
			return pod.Spec.Volumes[i]
		}
	}
	return corev1.Volume{}
}

func serverOf(pod *corev1.Pod) corev1.Container {
	if i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == render.ServerContainer }); i >= 0 {
		return pod.Spec.Containers[i]
	}
	return corev1.Container{}
}
