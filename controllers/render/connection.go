package render

import (
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// KeyPassword is the key of the password in a connection Secret.
const KeyPassword = "password"

// ConnectionSecretName names the Secret from which applications connect.
func ConnectionSecretName(owner string) string { return owner + "-connection" }

// Connection is what an application needs to reach a set or a bare node as the default user.
type Connection struct {
	meta metav1.ObjectMeta
	host string
	tls  bool
	// Password is empty where the operator knows none that logs in.
	Password []byte
	// CA is empty until the certificate exists.
	CA []byte
}

// SetConnection leads to any server of a cluster, or to a Valkey's primary.
func SetConnection(set v1alpha2.NodeSet) Connection {
	service := ObjectName(set.GetName())
	if ModeOfSet(set) == agent.ModeReplication {
		service = PrimaryServiceName(set.GetName())
	}
	return Connection{
		meta: setMeta(set, ConnectionSecretName(set.GetName())),
		host: service + "." + set.GetNamespace() + ".svc." + clusterDomain(set),
		tls:  TLSSecretName(set) != "",
	}
}

// NodeConnection leads to a bare node. A node does not know the cluster's domain, which the client's search path adds.
func NodeConnection(node *v1alpha2.ValkeyNode) Connection {
	connection := Connection{meta: nodeMeta(node, ConnectionSecretName(node.Name)), host: ObjectName(node.Name) + "." + node.Namespace + ".svc"}
	if node.Spec.TLS != nil {
		connection.host, connection.tls = TLSServerName(node), true
	}
	return connection
}

// Secret holds the connection under the keys that the manual lists.
func (c Connection) Secret() *corev1.Secret {
	port := strconv.Itoa(agent.ClientPort)
	// Every client library reads these schemes, and few read valkey://.
	uri := url.URL{Scheme: "redis", Host: c.host + ":" + port}
	data := map[string][]byte{"host": []byte(c.host), "port": []byte(port)}
	if c.tls {
		uri.Scheme = "rediss"
	}
	if len(c.CA) > 0 {
		data[agent.CAFile] = c.CA
	}
	if len(c.Password) > 0 {
		data["username"], data[KeyPassword] = []byte(agent.DefaultUser), c.Password
		uri.User = url.UserPassword(agent.DefaultUser, string(c.Password))
	}
	data["uri"] = []byte(uri.String())
	return &corev1.Secret{ObjectMeta: c.meta, Type: corev1.SecretTypeOpaque, Data: data}
}
