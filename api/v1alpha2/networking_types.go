package v1alpha2

// DefaultClusterDomain is the DNS suffix used where a spec names none.
const DefaultClusterDomain = "cluster.local"

// Networking says how clients and peers reach the servers.
type Networking struct {
	// TLS encrypts client, replication and cluster bus traffic on the usual ports.
	// Adding it rolls the pods twice. To remove it, set allowPlaintext first.
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// ClusterDomain is the Kubernetes cluster's DNS suffix. When absent it is cluster.local.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// Discovery says which addresses the servers give to clients.
	// +optional
	Discovery *Discovery `json:"discovery,omitempty"`

	// PerNodeServices, if present, gives each ValkeyNode a ClusterIP Service, valkey-NODE.
	// It does not change the addresses that the servers give to clients.
	// +optional
	PerNodeServices *NodeService `json:"perNodeServices,omitempty"`

	// External lets clients connect from outside Kubernetes. It can be turned on and off with no restart.
	// +optional
	External *External `json:"external,omitempty"`

	// NetworkPolicy, if present, admits only the clients that it names, the operator and the servers' own pods.
	// +optional
	NetworkPolicy *NetworkPolicy `json:"networkPolicy,omitempty"`
}

// NodeService asks for a ClusterIP Service that leads to one server. It has no fields, so write it as {}.
type NodeService struct{}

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

	// ServerName is the name that the operator and the agents check the certificate against.
	// When absent it is valkey-NAME.NAMESPACE.svc.CLUSTERDOMAIN.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`

	// ClientAuth says whether clients must show a certificate, and whose certificates count.
	// +optional
	ClientAuth *ClientAuth `json:"clientAuth,omitempty"`

	// AllowPlaintext has port 6379 take clients with and without TLS, so that they can move one by one.
	// Meanwhile replication and the cluster bus are not encrypted. Changing it rolls the pods.
	// +optional
	AllowPlaintext *bool `json:"allowPlaintext,omitempty"`
}

// Listeners says how a client can connect to every server.
// +kubebuilder:validation:Enum=Plaintext;Both;TLS
type Listeners string

// The ways to connect.
const (
	ListenersPlaintext Listeners = "Plaintext"
	ListenersBoth      Listeners = "Both"
	ListenersTLS       Listeners = "TLS"
)

// Plaintext says what a server that has a certificate does without TLS.
// +kubebuilder:validation:Enum=Accept;Use
type Plaintext string

// What a server does without TLS.
const (
	// PlaintextAccept takes such clients.
	PlaintextAccept Plaintext = "Accept"
	// PlaintextUse also replicates and gossips without TLS.
	PlaintextUse Plaintext = "Use"
)

// ClientAuth says how the servers treat client certificates.
type ClientAuth struct {
	NodeClientAuth `json:",inline"`

	// CA lists more authorities whose client certificates count, beside the one of the server's certificate.
	// Adding the first or removing the last restarts the pods. Other changes apply live.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	CA []CASource `json:"ca,omitzero"`
}

// NodeClientAuth says how one server treats client certificates. Changes apply live.
type NodeClientAuth struct {
	// Mode is Required, Optional, the default, or Disabled, under which no client certificate is asked for.
	// +optional
	Mode ClientAuthMode `json:"mode,omitempty"`

	// CertificateUser logs a client in as the user that its certificate names: by its common name with CN,
	// or by a URI among its names with URI, which needs Valkey 9.1. When absent it is Disabled.
	// +optional
	CertificateUser CertificateUser `json:"certificateUser,omitempty"`
}

// ClientAuthMode says whether a client must show a certificate.
// +kubebuilder:validation:Enum=Required;Optional;Disabled
type ClientAuthMode string

// The modes of client authentication.
const (
	ClientAuthRequired ClientAuthMode = "Required"
	ClientAuthOptional ClientAuthMode = "Optional"
	ClientAuthDisabled ClientAuthMode = "Disabled"
)

// CertificateUser is the part of a client's certificate that names its user.
// +kubebuilder:validation:Enum=CN;URI;Disabled
type CertificateUser string

// The parts of a certificate that can name a user.
const (
	CertificateUserCN       CertificateUser = "CN"
	CertificateUserURI      CertificateUser = "URI"
	CertificateUserDisabled CertificateUser = "Disabled"
)

// CASource locates the certificates of authorities, as PEM or as a SPIFFE bundle. It names a Secret or a ConfigMap.
type CASource struct {
	// SecretName names the Secret that holds them.
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// ConfigMapName names the ConfigMap that holds them.
	// +optional
	ConfigMapName string `json:"configMapName,omitempty"`

	// Key is the key that holds them. When absent it is ca.crt.
	// +optional
	Key string `json:"key,omitempty"`
}

// Certificates lists certificates by purpose.
type Certificates struct {
	// Server is the certificate that servers show to clients and to each other. It must
	// allow server and client authentication, and have serverName among its names.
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

	// ExtraNames are further DNS names and IP addresses for an issued certificate.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	ExtraNames []string `json:"extraNames,omitzero"`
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
	// When absent it is valkey-NAME.NAMESPACE.svc.CLUSTERDOMAIN, for this node's name.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`

	// ClientAuth says whether clients must show a certificate.
	// +optional
	ClientAuth *NodeClientAuth `json:"clientAuth,omitempty"`

	// Plaintext is Accept, under which port 6379 also takes clients without TLS, or Use, under which the server
	// also replicates and gossips without it. An owner sets it while it turns TLS on or off.
	// +optional
	Plaintext Plaintext `json:"plaintext,omitempty"`
}

// NodeCertificates lists one server's certificates by purpose.
type NodeCertificates struct {
	// Server is the certificate that the server shows to clients and peers.
	// +required
	Server CertificateSecret `json:"server,omitzero"`

	// TrustBundle is a Secret whose ca.crt holds every authority that the server trusts, that of its own certificate included.
	// +optional
	TrustBundle *CertificateSecret `json:"trustBundle,omitempty"`
}

// CertificateSecret names a certificate's Secret.
type CertificateSecret struct {
	// SecretName names the Secret. That of a server's certificate holds ca.crt, tls.crt and tls.key.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	SecretName string `json:"secretName,omitempty"`
}
