package render

import (
	"cmp"
	"encoding/json"
	"path"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// BackupRole is what a pod that moves a set's data does. It is its container's name.
type BackupRole string

// The roles.
const (
	RoleArchiver BackupRole = "archiver"
	RoleRecovery BackupRole = "recovery"
	RoleImporter BackupRole = "importer"
)

// Component is the label value of the role's objects.
func (r BackupRole) Component() string { return "valkey-" + string(r) }

// Meta is that of the role's Deployment and of its Secret. It lacks the set's own label, which Services and the budget select.
func (r BackupRole) Meta(set v1alpha2.NodeSet) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: ObjectName(set.GetName()) + "-" + string(r), Namespace: set.GetNamespace(), Labels: baseLabels(r.Component(), set.GetName())}
}

// BackupPod is everything rendered for such a pod.
type BackupPod struct {
	Role       BackupRole
	Settings   backup.Settings
	Secret     *corev1.Secret
	Deployment *appsv1.Deployment
}

// ArchiverPod is for a set that has spec.backup. image is the operator's.
func ArchiverPod(set v1alpha2.NodeSet, passwords map[string][]byte, image string) (*BackupPod, error) {
	spec := set.SharedSpec().Backup
	settings := backupSettings(set, backup.ArchiverUser, passwords, spec.Storage.S3)
	settings.Continuous, settings.Retention = ptr.Deref(spec.Continuous, false), ParseRetention(spec.Retention)
	if settings.Continuous && spec.Schedule == "" {
		settings.BackupEvery = unscheduledBackups
	}
	resources := smallRequests()
	resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("256Mi")}
	return backupPod(set, RoleArchiver, settings, spec.Storage.S3, corev1.PodSpec{Containers: []corev1.Container{{
		Image: image, Command: []string{"/" + backup.Program, "archive"}, Resources: *cmp.Or(spec.Resources.DeepCopy(), &resources),
	}}})
}

// RecoveryPod is for a set that has spec.bootstrap. It runs in the servers' image, since it replays an archive on a server of its own.
func RecoveryPod(set v1alpha2.NodeSet, passwords map[string][]byte, image string) (*BackupPod, error) {
	spec := set.SharedSpec().Bootstrap.Recovery
	server, err := NodePod(MemberNode(set, Member{}))
	if err != nil {
		return nil, err
	}
	settings := backupSettings(set, backup.RecoveryUser, passwords, spec.Storage.S3)
	settings.Recovery = backup.Recovery{Source: spec.Source, Backup: spec.Backup, ServerArgs: moduleArgs(server), Volumes: set.SharedSpec().Persistence != nil}
	if settings.Recovery.TargetTime, err = time.Parse(time.RFC3339, spec.TargetTime); err != nil && spec.TargetTime != "" {
		return nil, stalled("spec.bootstrap.recovery.targetTime", "is no time in RFC 3339")
	}
	resources, scratch := *cmp.Or(spec.Resources.DeepCopy(), new(smallRequests())), corev1.VolumeMount{Name: "scratch", MountPath: backup.ScratchDir}
	return backupPod(set, RoleRecovery, settings, spec.Storage.S3, corev1.PodSpec{
		InitContainers: []corev1.Container{{
			Name: "install", Image: image, ImagePullPolicy: corev1.PullIfNotPresent, Command: []string{"/" + backup.Program, "install", backup.ScratchDir},
			Resources: resources, VolumeMounts: []corev1.VolumeMount{scratch}, SecurityContext: restricted(),
		}},
		Containers: []corev1.Container{{
			Image: server.Template.Spec.Containers[0].Image, Command: []string{path.Join(backup.ScratchDir, backup.Program), "recover"},
			Resources: resources, VolumeMounts: []corev1.VolumeMount{scratch},
		}},
		Volumes: []corev1.Volume{{Name: scratch.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
	})
}

func smallRequests() corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("100Mi")}}
}

// backupPod completes a pod with what every role has.
func backupPod(set v1alpha2.NodeSet, role BackupRole, settings backup.Settings, s3 v1alpha2.S3Storage, pod corev1.PodSpec) (_ *BackupPod, err error) {
	spec, meta, container := set.SharedSpec(), role.Meta(set), &pod.Containers[0]
	if pod.SecurityContext, err = podSecurity(spec.PodSecurityContext); err != nil {
		return nil, err
	}
	scheduling := ptr.Deref(spec.Scheduling, v1alpha2.Scheduling{})
	pod.NodeSelector, pod.Tolerations, pod.PriorityClassName, pod.ImagePullSecrets = scheduling.NodeSelector, scheduling.Tolerations, scheduling.PriorityClassName, spec.ImagePullSecrets
	pod.ServiceAccountName = ptr.Deref(s3.PodIdentity, v1alpha2.PodIdentity{}).ServiceAccountName
	pod.AutomountServiceAccountToken, pod.EnableServiceLinks = new(false), new(false)
	container.Name, container.ImagePullPolicy, container.SecurityContext = string(role), corev1.PullIfNotPresent, restricted()
	container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	mount := func(name, dir, secret string, optional bool) {
		if secret != "" {
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret, Optional: &optional}}})
			container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: true})
		}
	}
	mount("settings", backup.SettingsDir, meta.Name, false)
	if ClientsUseTLS(set) {
		mount(TLSVolume, agent.TLSDir, TLSSecretName(set), false)
	}
	// The pod starts without these, so that it can name the missing one, or find that the servers need no recovery.
	mount("store-credentials", backup.CredentialsDir, settings.Store.CredentialsSecret, true)
	mount("store-ca", backup.StoreCADir, settings.Store.CASecret, true)
	sourceTLS := ptr.Deref(settings.Import.TLS, backup.SourceTLS{})
	mount("source-credentials", backup.SourceCredentialsDir, settings.Import.Credentials.Secret, true)
	mount("sentinel-credentials", backup.SentinelCredentialsDir, settings.Import.SentinelCredentials.Secret, true)
	mount("source-ca", backup.SourceCADir, sourceTLS.CASecret, true)
	mount("source-certificate", backup.SourceCertificateDir, sourceTLS.CertificateSecret, true)

	file, err := json.Marshal(settings)
	return &BackupPod{
		Role: role, Settings: settings,
		Secret: &corev1.Secret{ObjectMeta: role.Meta(set), Type: corev1.SecretTypeOpaque, Data: map[string][]byte{backup.SettingsFile: file}},
		Deployment: &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)), RevisionHistoryLimit: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels, Annotations: map[string]string{AnnotationFiles: Hash(settings)}}, Spec: pod,
			},
		}},
	}, err
}
