// Package agent is the contract between the operator and the agent in each pod: ports,
// paths and the agent's settings. A pod keeps its agent across operator upgrades, so what
// is here may gain entries and never changes meaning. It uses the standard library only.
package agent

import "time"

// The ports of a pod.
const (
	ClientPort   = 6379
	BusPort      = 16379
	ProbePort    = 6380
	ExporterPort = 9121
)

// RedirectFor is how long a cluster's server runs on after it has given up its slots. Client libraries
// read the slots again within a second of a redirect, and until then would dial an address that is gone.
const RedirectFor = 1500 * time.Millisecond

// While a pod takes clients with and without TLS, its agent has ClientPort, and the server these two.
const (
	InnerTLSPort       = 6382
	InnerPlaintextPort = 6381
	// FlagAllowPlaintext tells the agent so.
	FlagAllowPlaintext = "allow-plaintext"
)

// Bind is the value of the directive bind, which is Valkey's default.
const Bind = "* -::*"

// The paths of the agent's probes.
const (
	LivenessPath  = "/livez"
	ReadinessPath = "/readyz"
)

// The folders of the server container.
const (
	DataDir       = "/data"
	ConfigDir     = "/config"
	UsersDir      = "/config/users"
	BaseConfigDir = "/base-config"
	PasswordsDir  = "/passwords"
	TLSDir        = "/tls"
	TrustDir      = "/tls-trust"
	AgentDir      = "/agent"
	RunDir        = "/run/valkey"
)

// The files in those folders. The mounted ones are also keys of ConfigMaps and Secrets.
const (
	ConfigFile   = "valkey.conf"
	SettingsFile = "agent.json"
	ACLFile      = "users.acl"
	CAFile       = "ca.crt"
	CertFile     = "tls.crt"
	KeyFile      = "tls.key"
	AgentFile    = "valkey-agent"
	SocketFile   = "server.sock"
	// ResumeFile, in RunDir, is a person's statement that a former primary's missing replicas will not return.
	ResumeFile = "resume"
)

// The system users. Each name is also the key of its password.
const (
	OperatorUser    = "_operator"
	ReplicationUser = "_replication"
	ExporterUser    = "_exporter"
)

// RescueUser has the operator's password, and lets the agent restore the operator's user if someone deletes it.
const RescueUser = "_rescue"

// The operator and the agents leave each other values in directives, so that one round trip reads them with the server's state.
const (
	// DirectiveReport holds the Report. The server only prints it when it crashes.
	DirectiveReport = "debug-context"
	// DirectiveNoFailover is "no" only while a cluster's server has data that is fit to lead.
	DirectiveNoFailover = "cluster-replica-no-failover"
	// DirectiveNodeName holds the ValkeyNode's name. In ModeReplication, "_" and the DataStatus follow it.
	DirectiveNodeName = "cluster-announce-human-nodename"
	// DirectivePrimaryConfig holds the PrimaryConfig in ModeReplication, where the server ignores its cluster directives.
	DirectivePrimaryConfig = "cluster-announce-hostname"
	// DirectiveRelayIPv4 and DirectiveRelayIPv6 hold, in ModeReplication, where the agent is to pass new connections during a switchover.
	DirectiveRelayIPv4 = "cluster-announce-client-ipv4"
	DirectiveRelayIPv6 = "cluster-announce-client-ipv6"
)

// PodIPVariable is the environment variable that holds the pod's address.
const PodIPVariable = "POD_IP"

// Settings are what the agent needs to know about its node. They can change under a running pod.
type Settings struct {
	// Name is the ValkeyNode's name.
	Name string `json:"name"`
	// Cluster and Replicated store the Mode.
	Cluster    bool `json:"cluster,omitempty"`
	Replicated bool `json:"replicated,omitempty"`
	// Volume is true where the data folder outlives the pod.
	Volume bool `json:"volume,omitempty"`
	// PeerService is the DNS name that lists the shard's pods.
	PeerService string `json:"peerService,omitempty"`
	// PeerCount is the number of other servers in the shard.
	PeerCount int `json:"peerCount,omitempty"`
	// TLSServerName is the name on the peers' certificates; empty without TLS.
	TLSServerName string `json:"tlsServerName,omitempty"`
	// PlaintextPeers means that some peer may have no certificate, although this pod has one.
	PlaintextPeers bool `json:"plaintextPeers,omitempty"`
	// DiscardToken, when the data folder has not seen it yet, marks that folder's content as stale.
	DiscardToken string `json:"discardToken,omitempty"`
	// Emptied means that the operator itself moved that content elsewhere. Otherwise it is set aside, not erased.
	Emptied bool `json:"emptied,omitempty"`
	// UID is the ValkeyNode's. A caller that knows it can read the node, and so is shown State.
	UID string `json:"uid,omitempty"`
	// Closed means that an ACL file with no line for the default user must not leave that user open.
	Closed bool `json:"closed,omitempty"`
}

// Mode is how a server relates to others.
type Mode int

const (
	// ModeStandalone is a bare ValkeyNode's server, which has no peers.
	ModeStandalone Mode = iota
	// ModeReplication is a Valkey's server. It boots as a replica, and only the operator promotes it.
	ModeReplication
	// ModeCluster is a ValkeyCluster's server, which runs with cluster-enabled.
	ModeCluster
)

// Mode reads the two fields in which agent.json stores it.
func (s Settings) Mode() Mode {
	switch {
	case s.Cluster:
		return ModeCluster
	case s.Replicated:
		return ModeReplication
	}
	return ModeStandalone
}
