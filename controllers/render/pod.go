package render

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

const (
	// TLSVolume is the volume that holds a pod's certificate.
	TLSVolume = "tls"
	// AnnotationTLSServerName holds the name on the certificate that a pod was started with.
	AnnotationTLSServerName = "valkey.io/tls-server-name"
	// AnnotationAgentImage holds the agent that a workload keeps until it rolls, so that a hand edit of the image can be undone.
	AnnotationAgentImage = "valkey.io/agent-image"
	// AnnotationFiles makes the kubelet refresh a pod's mounts when it changes. Left alone, that takes a minute or more.
	AnnotationFiles = "valkey.io/files-revision"

	agentVolume = "agent"
	runVolume   = "run"
	// valkeyUser is the user of the official image.
	valkeyUser int64 = 999
)

// Pod is everything rendered for one node's pod.
type Pod struct {
	// Template has no Agent yet.
	Template   corev1.PodTemplateSpec
	Directives Directives
	// Revision changes exactly when the pod must restart.
	Revision string
}

// NodePod renders a node's pod.
func NodePod(node *v1alpha2.ValkeyNode) (*Pod, error) {
	directives, err := NodeDirectives(node)
	if err != nil {
		return nil, err
	}
	all, err := containers(node)
	if err != nil {
		return nil, err
	}
	security, err := podSecurity(node.Spec.PodSecurityContext)
	if err != nil {
		return nil, err
	}
	spec := node.Spec.DeepCopy()
	if equality.Semantic.DeepEqual(spec.Affinity, &corev1.Affinity{}) {
		spec.Affinity = nil
	}
	podVolumes, _ := Volumes(node)
	template := corev1.PodTemplateSpec{
		ObjectMeta: podMeta(node),
		Spec: corev1.PodSpec{
			InitContainers:                []corev1.Container{agentContainer(all[0])},
			Containers:                    all,
			Volumes:                       podVolumes,
			SecurityContext:               security,
			ServiceAccountName:            spec.ServiceAccountName,
			AutomountServiceAccountToken:  ptr.To(false),
			EnableServiceLinks:            ptr.To(false),
			ImagePullSecrets:              spec.ImagePullSecrets,
			TerminationGracePeriodSeconds: ptr.To(spec.GracePeriodSeconds()),
			Affinity:                      spec.Affinity,
			NodeSelector:                  spec.NodeSelector,
			Tolerations:                   spec.Tolerations,
			TopologySpreadConstraints:     scopedToShard(node, spec.TopologySpreadConstraints),
			PriorityClassName:             spec.PriorityClassName,
		},
	}
	revision := Hash(template, directives.Boot)
	template.Annotations[v1alpha2.AnnotationRevision] = revision
	return &Pod{Template: template, Directives: directives, Revision: revision}, nil
}

func podMeta(node *v1alpha2.ValkeyNode) metav1.ObjectMeta {
	labels := map[string]string{}
	maps.Copy(labels, node.Spec.PodLabels)
	// These decide which cluster's Services and rules a pod falls under.
	for _, key := range []string{v1alpha2.LabelCluster, v1alpha2.LabelPeerService, v1alpha2.LabelTemporary} {
		delete(labels, key)
	}
	if ModeOf(node) == agent.ModeReplication {
		delete(labels, v1alpha2.LabelRole)
	}
	maps.Copy(labels, selectorLabels(node))
	if value, ok := node.Labels[v1alpha2.LabelTemporary]; ok {
		labels[v1alpha2.LabelTemporary] = value
	}
	if node.Spec.Peers != nil {
		labels[v1alpha2.LabelPeerService] = node.Spec.Peers.ServiceName
	}

	annotations := map[string]string{"kubectl.kubernetes.io/default-container": ServerContainer}
	maps.Copy(annotations, node.Spec.PodAnnotations)
	if value, ok := node.Annotations[v1alpha2.AnnotationRestart]; ok {
		annotations[v1alpha2.AnnotationRestart] = value
	}
	if name := TLSServerName(node); name != "" {
		annotations[AnnotationTLSServerName] = name
	}
	return metav1.ObjectMeta{Labels: labels, Annotations: annotations}
}

func podSecurity(given *corev1.PodSecurityContext) (*corev1.PodSecurityContext, error) {
	defaults := corev1.PodSecurityContext{
		RunAsNonRoot:   ptr.To(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if equality.Semantic.DeepEqual(given, &corev1.PodSecurityContext{}) {
		return &defaults, nil
	}
	defaults.RunAsUser, defaults.RunAsGroup, defaults.FSGroup = ptr.To(valkeyUser), ptr.To(valkeyUser), ptr.To(valkeyUser)
	defaults.FSGroupChangePolicy = ptr.To(corev1.FSGroupChangeOnRootMismatch)
	if given == nil {
		return &defaults, nil
	}
	if ptr.Deref(given.RunAsUser, valkeyUser) == 0 {
		defaults.RunAsNonRoot = nil
	}
	var merged corev1.PodSecurityContext
	if err := mergeInto(&merged, defaults, *given); err != nil {
		return nil, stalled("spec.podSecurityContext", "cannot be merged into the default: %v", err)
	}
	return &merged, nil
}

// Volumes are the pod's volumes, and the server's mounts of them.
func Volumes(node *v1alpha2.ValkeyNode) (volumes []corev1.Volume, mounts []corev1.VolumeMount) {
	add := func(name, path string, source corev1.VolumeSource) {
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: path != agent.DataDir && path != agent.RunDir})
	}
	scratch := func() corev1.VolumeSource { return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}} }
	configMap := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
	}
	secret := func(name string, keys ...string) corev1.VolumeSource {
		source := &corev1.SecretVolumeSource{SecretName: name}
		for _, key := range keys {
			source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
		}
		return corev1.VolumeSource{Secret: source}
	}

	data := scratch()
	if node.Spec.Persistence != nil {
		data = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ClaimName(node.Name)}}
	}
	add("data", agent.DataDir, data)
	add("config", agent.ConfigDir, configMap(ConfigMapName(node.Name)))
	add("users", agent.UsersDir, secret(ACLSecretOf(node), agent.ACLFile))
	add("passwords", agent.PasswordsDir, secret(PasswordsSecretOf(node), agent.OperatorUser, agent.ReplicationUser))
	add(agentVolume, agent.AgentDir, scratch())
	add(runVolume, agent.RunDir, scratch())
	if name := node.Spec.ServerConfigMapName; name != "" {
		add("base-config", agent.BaseConfigDir, configMap(name))
	}
	if node.Spec.TLS != nil {
		add(TLSVolume, agent.TLSDir, secret(node.Spec.TLS.Certificates.Server.SecretName))
	}
	if name := TrustBundleOf(node); name != "" {
		add("tls-trust", agent.TrustDir, secret(name, agent.CAFile))
	}
	return volumes, mounts
}
