package v1alpha2

import networkingv1 "k8s.io/api/networking/v1"

// External gives clients outside Kubernetes the Service valkey-NAME-external. Each server of a
// cluster also gets the Service valkey-NODE-external, and announces that address to every client.
type External struct {
	// Mode is the type of the Services: LoadBalancer or NodePort.
	// +required
	Mode ExternalMode `json:"mode"`

	// Annotations are added to each of the Services, for example to configure a load balancer.
	// +optional
	Annotations map[string]string `json:"annotations,omitzero"`

	// SourceRanges are the CIDRs from which a load balancer takes clients. When absent it takes any.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	SourceRanges []string `json:"sourceRanges,omitzero"`

	// Hostname is the DNS name that clients use in place of an address. A cluster's servers are NODE.HOSTNAME.
	// Each Service has its name in the annotation that ExternalDNS reads.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Hostname string `json:"hostname,omitempty"`
}

// ExternalMode is the type of the Services for outside clients.
// +kubebuilder:validation:Enum=LoadBalancer;NodePort
type ExternalMode string

// The external modes.
const (
	ExternalLoadBalancer ExternalMode = "LoadBalancer"
	ExternalNodePort     ExternalMode = "NodePort"
)

// ExternalAddress is where clients reach one server of a cluster from outside Kubernetes.
type ExternalAddress struct {
	// IP is absent for a load balancer that has only a name.
	// +optional
	IP string `json:"ip,omitempty"`

	// Port is the load balancer's port or the node port.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +required
	Port int32 `json:"port"`

	// Hostname is the server's DNS name, if it has one.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Hostname string `json:"hostname,omitempty"`

	// PreferredEndpointType is Hostname once every server has a name, and this one redirects clients by name.
	// +optional
	PreferredEndpointType EndpointType `json:"preferredEndpointType,omitempty"`
}

// NetworkPolicy says who else may reach the pods. Each entry is a peer as in a Kubernetes NetworkPolicy.
type NetworkPolicy struct {
	// Clients may reach the servers on port 6379.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Clients []networkingv1.NetworkPolicyPeer `json:"clients,omitzero"`

	// Monitoring may reach the exporters on port 9121. When absent, any pod may.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Monitoring []networkingv1.NetworkPolicyPeer `json:"monitoring,omitzero"`
}

// Endpoint is an address at which clients connect.
type Endpoint struct {
	// Name is cluster for any server of a cluster, primary or replicas for those of a Valkey, or external.
	Name EndpointName `json:"name"`

	// Host is a DNS name or an IP address.
	Host string `json:"host"`

	// Port is the TCP port.
	Port int32 `json:"port"`
}

// EndpointName says what an endpoint leads to.
type EndpointName string

// The names of endpoints.
const (
	EndpointCluster  EndpointName = "cluster"
	EndpointPrimary  EndpointName = "primary"
	EndpointReplicas EndpointName = "replicas"
	EndpointExternal EndpointName = "external"
)
