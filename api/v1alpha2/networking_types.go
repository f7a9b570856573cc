package v1alpha2

// DefaultClusterDomain is the DNS suffix used where a spec names none.
const DefaultClusterDomain = "cluster.local"

// Networking says how clients and peers reach the servers.
type Networking struct {
	// TLS encrypts client, replication and cluster bus traffic on the usual ports.
	// It cannot be turned on or off after creation.
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// ClusterDomain is the Kubernetes cluster's DNS suffix. When absent it is cluster.local.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// Discovery says which addresses the servers give to clients.
	// +optional
	Discovery *Discovery `json:"discovery,omitempty"`
}

// Discovery says which addresses the servers give to clients.
type Discovery struct {
	// PreferredEndpointType is IP, the default, or Hostname, which gives each server
	// a stable DNS name through a headless Service of its own.
	// +optional
	PreferredEndpointType EndpointType `json:"preferredEndpointType,omitempty"`
}

// EndpointType is the form of a server's address.
// +kubebuilder:validation:Enum=IP;Hostname
type EndpointType string

// The endpoint types.
const (
	EndpointIP       EndpointType = "IP"
	EndpointHostname EndpointType = "Hostname"
)

// TLS configures encryption.
type TLS struct {
	// Certificates says where the certificates come from.
	// +required
	Certificates Certificates `json:"certificates,omitzero"`
}

// Certificates lists certificates by purpose.
type Certificates struct {
	// Server is the certificate that servers show to clients and to each other. It must
	// allow server and client authentication, and name valkey-NAME.NAMESPACE.svc.CLUSTERDOMAIN.
	// +required
	Server ServerCertificate `json:"server,omitzero"`
}

// ServerCertificate names a certificate's Secret and, optionally, its issuer.
type ServerCertificate struct {
	// SecretName names the Secret that holds ca.crt, tls.crt and tls.key. It is required
	// unless issuerRef is set, where it defaults to valkey-NAME-tls.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// IssuerRef has cert-manager issue and renew the certificate. The issuer must fill in ca.crt.
	// +optional
	IssuerRef *IssuerReference `json:"issuerRef,omitempty"`
}

// IssuerReference names a cert-manager issuer.
type IssuerReference struct {
	// Name is the issuer's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`

	// Kind is Issuer, the default, ClusterIssuer, or an external issuer's kind.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Group is the issuer's API group. When absent it is cert-manager.io.
	// +optional
	Group string `json:"group,omitempty"`
}

// NodeTLS configures one server's encryption.
type NodeTLS struct {
	// Certificates says where the certificates come from.
	// +required
	Certificates NodeCertificates `json:"certificates,omitzero"`

	// ServerName is the name that the certificate is checked against.
	// When absent it is valkey-NAME.NAMESPACE.svc.cluster.local, for this node's name.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

// NodeCertificates lists one server's certificates by purpose.
type NodeCertificates struct {
	// Server is the certificate that the server shows to clients and peers.
	// +required
	Server CertificateSecret `json:"server,omitzero"`
}

// CertificateSecret names a certificate's Secret.
type CertificateSecret struct {
	// SecretName names the Secret that holds ca.crt, tls.crt and tls.key.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	SecretName string `json:"secretName,omitempty"`
}
