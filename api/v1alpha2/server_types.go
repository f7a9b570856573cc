package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The images used where a spec names none.
const (
	DefaultImage         = "valkey/valkey:9.1.0"
	DefaultExporterImage = "oliver006/redis_exporter:v1.86.0"
)

// ServerSpec holds the fields that mean the same on every kind.
type ServerSpec struct {
	// Image is the Valkey image, 9.0 or newer. When absent it is valkey/valkey:9.1.0.
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullSecrets name the Secrets used to pull the pod's images.
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitzero"`

	// Resources are the server container's requests and limits. With a memory limit
	// and no maxmemory in config, maxmemory is 75% of the limit. A ValkeyCluster and a
	// Valkey resize their pods in place where Kubernetes can.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// Config sets valkey.conf directives. A value is a string, a whole number or a
	// boolean, which renders as yes or no. What the server can change at run time is
	// applied live; the rest restarts the pods.
	// +optional
	Config Config `json:"config,omitzero"`

	// Containers are merged by name into the pod's containers, "server" and
	// "metrics-exporter". Any other name adds a sidecar. The args of "server" are
	// passed to valkey-server, for example to load a module.
	// +optional
	Containers []corev1.Container `json:"containers,omitzero"`

	// Persistence gives each server a volume. Without it, data lasts as long as some pod holds a copy.
	// +optional
	Persistence *Persistence `json:"persistence,omitempty"`

	// PodSecurityContext is laid over the default, which meets the restricted Pod
	// Security level. An empty object sets no user or group, for platforms that assign them.
	// +optional
	PodSecurityContext *corev1.PodSecurityContext `json:"podSecurityContext,omitempty"`

	// ServiceAccountName is the pods' service account. Its token is never mounted.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// PodLabels are added to each pod. The operator's own labels win.
	// +optional
	PodLabels map[string]string `json:"podLabels,omitzero"`

	// PodAnnotations are added to each pod.
	// +optional
	PodAnnotations map[string]string `json:"podAnnotations,omitzero"`

	// TerminationGracePeriodSeconds is the time a stopping pod has to hand over and save.
	// It must be at least ceil(cluster-manual-failover-timeout / 1000) + 10, and
	// shutdown-timeout + 5 where that is set. When absent it is that need, or 30 if more.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TerminationGracePeriodSeconds *int64 `json:"terminationGracePeriodSeconds,omitempty"`

	// WorkloadType is the kind of workload that runs each pod. It cannot be changed.
	// +kubebuilder:default=StatefulSet
	// +optional
	WorkloadType WorkloadType `json:"workloadType,omitempty"`
}

// ServerImage is the Valkey image, with its default.
func (s *ServerSpec) ServerImage() string {
	if s.Image == "" {
		return DefaultImage
	}
	return s.Image
}

// WorkloadType is the kind of workload that runs a pod.
// +kubebuilder:validation:Enum=StatefulSet;Deployment
type WorkloadType string

// The workload types.
const (
	WorkloadStatefulSet WorkloadType = "StatefulSet"
	WorkloadDeployment  WorkloadType = "Deployment"
)

// Persistence describes the volume of each server.
type Persistence struct {
	// Size is the volume's size. It can grow where the storage class allows. In a ValkeyCluster
	// or a Valkey, a smaller size replaces the volumes one copy at a time.
	// +required
	Size resource.Quantity `json:"size"`

	// StorageClassName is the claim's storage class. When absent, the cluster's default is used.
	// In a ValkeyCluster or a Valkey, another class replaces the volumes one copy at a time.
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`

	// ReclaimPolicy says whether a claim is kept or deleted when its ValkeyNode is deleted.
	// +kubebuilder:default=Retain
	// +optional
	ReclaimPolicy ReclaimPolicy `json:"reclaimPolicy,omitempty"`
}

// ReclaimPolicy says what becomes of a claim when its node is deleted.
// +kubebuilder:validation:Enum=Retain;Delete
type ReclaimPolicy string

// The reclaim policies.
const (
	ReclaimRetain ReclaimPolicy = "Retain"
	ReclaimDelete ReclaimPolicy = "Delete"
)

// Exporter configures the Prometheus exporter sidecar.
type Exporter struct {
	// Enabled adds the sidecar, which serves metrics on port 9121. When absent it is true
	// in a ValkeyCluster and a Valkey, and false in a ValkeyNode.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Image is the exporter's image. When absent it is oliver006/redis_exporter:v1.86.0.
	// +optional
	Image string `json:"image,omitempty"`

	// Args are passed to the exporter.
	// +optional
	Args []string `json:"args,omitzero"`

	// Resources are the exporter container's requests and limits.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// SecurityContext replaces the exporter container's restricted default.
	// +optional
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`
}

// IsEnabled reports whether a ValkeyNode's sidecar runs.
func (e *Exporter) IsEnabled() bool {
	return e != nil && e.Enabled != nil && *e.Enabled
}
