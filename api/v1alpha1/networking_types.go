package v1alpha1

import "valkey.io/valkey-operator/api/v1alpha2"

// Networking says how clients and peers reach the servers.
type Networking struct {
	// TLS is nullable because server-side apply leaves null where it has hidden an older spelling.
	// The schema would refuse that with an obscure message before the webhook could explain.
	// +nullable
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// +optional
	Discovery *v1alpha2.Discovery `json:"discovery,omitempty"`

	// +optional
	PerNodeServices *v1alpha2.NodeService `json:"perNodeServices,omitempty"`

	// +optional
	External *v1alpha2.External `json:"external,omitempty"`

	// +optional
	NetworkPolicy *v1alpha2.NetworkPolicy `json:"networkPolicy,omitempty"`
}

// TLS configures a cluster's encryption, in either spelling.
type TLS struct {
	// Certificate is upstream v0.5.0's spelling of certificates.server.
	// +optional
	Certificate *v1alpha2.CertificateSecret `json:"certificate,omitempty"`

	// +optional
	Certificates *v1alpha2.Certificates `json:"certificates,omitempty"`

	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`

	// +optional
	ClientAuth *v1alpha2.ClientAuth `json:"clientAuth,omitempty"`

	// +optional
	AllowPlaintext *bool `json:"allowPlaintext,omitempty"`
}

// FlatTLS is a cluster's spec.tls.
type FlatTLS struct {
	// +optional
	Certificate *CertificateReference `json:"certificate,omitempty"`
}

// NodeTLS configures one server's encryption, in either spelling.
type NodeTLS struct {
	// Certificate is the spelling of certificates.server up to upstream v0.5.0.
	// +optional
	Certificate *CertificateReference `json:"certificate,omitempty"`

	// +optional
	Certificates *v1alpha2.NodeCertificates `json:"certificates,omitempty"`

	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`

	// +optional
	ClientAuth *v1alpha2.NodeClientAuth `json:"clientAuth,omitempty"`

	// +optional
	Plaintext v1alpha2.Plaintext `json:"plaintext,omitempty"`
}

// CertificateReference names a certificate's Secret, without the limits that upstream v0.5.0 added.
type CertificateReference struct {
	// +optional
	SecretName string `json:"secretName,omitempty"`
}
