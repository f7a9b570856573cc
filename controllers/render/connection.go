package render

import (
	"net/netip"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// The keys of a connection Secret that hold the login.
const (
	KeyUsername = "username"
	KeyPassword = "password"
)

// bindingType is what the libraries that read a Service Binding know a Valkey by.
const bindingType = "redis"

// BindingSecretType is the type of a declared user's connection Secret, and of no other that the operator makes.
const BindingSecretType corev1.SecretType = "servicebinding.io/" + bindingType

// ConnectionSecretName names the Secret from which applications connect as the default user.
func ConnectionSecretName(owner string) string { return owner + "-connection" }

// Endpoints are where clients reach a set from inside Kubernetes. The first takes writes.
func Endpoints(set v1alpha2.NodeSet) []v1alpha2.Endpoint {
	at := func(name v1alpha2.EndpointName, service string) v1alpha2.Endpoint {
		return v1alpha2.Endpoint{Name: name, Host: service + "." + set.GetNamespace() + ".svc." + clusterDomain(set), Port: agent.ClientPort}
	}
	if ModeOfSet(set) == agent.ModeCluster {
		return []v1alpha2.Endpoint{at(v1alpha2.EndpointCluster, ObjectName(set.GetName()))}
	}
	return []v1alpha2.Endpoint{at(v1alpha2.EndpointPrimary, PrimaryServiceName(set.GetName())), at(v1alpha2.EndpointReplicas, ReplicasServiceName(set.GetName()))}
}

// HostPort writes an endpoint as a URI has it.
func HostPort(endpoint v1alpha2.Endpoint) string {
	if ip, err := netip.ParseAddr(endpoint.Host); err == nil {
		return netip.AddrPortFrom(ip, uint16(endpoint.Port)).String()
	}
	return endpoint.Host + ":" + strconv.Itoa(int(endpoint.Port))
}

// Connection is what an application needs to reach a set or a bare node as one user.
type Connection struct {
	meta       metav1.ObjectMeta
	secretType corev1.SecretType
	endpoints  []v1alpha2.Endpoint
	mode       agent.Mode
	tls        bool

	Username string
	// Password is empty where the operator knows none that logs in.
	Password []byte
	// CA is empty until the certificate exists.
	CA []byte
}

// SetConnection is the default user's.
func SetConnection(set v1alpha2.NodeSet, endpoints []v1alpha2.Endpoint) Connection {
	return Connection{
		meta: setMeta(set, ConnectionSecretName(set.GetName())), secretType: corev1.SecretTypeOpaque,
		endpoints: endpoints, mode: ModeOfSet(set), tls: ClientsUseTLS(set), Username: agent.DefaultUser,
	}
}

// UserConnection is that of a user that asks for a connection Secret.
func UserConnection(set v1alpha2.NodeSet, endpoints []v1alpha2.Endpoint, user v1alpha2.User) Connection {
	connection := SetConnection(set, endpoints)
	connection.meta.Name, connection.secretType, connection.Username = user.ConnectionSecret.Name, BindingSecretType, user.Name
	return connection
}

// NodeConnection leads to a bare node. A node does not know the cluster's domain, which the client's search path adds.
func NodeConnection(node *v1alpha2.ValkeyNode) Connection {
	endpoint := v1alpha2.Endpoint{Host: ObjectName(node.Name) + "." + node.Namespace + ".svc", Port: agent.ClientPort}
	if node.Spec.TLS != nil {
		endpoint.Host = TLSServerName(node)
	}
	return Connection{
		meta: nodeMeta(node, ConnectionSecretName(node.Name)), secretType: corev1.SecretTypeOpaque,
		endpoints: []v1alpha2.Endpoint{endpoint}, mode: ModeOf(node), tls: node.Spec.TLS != nil, Username: agent.DefaultUser,
	}
}

// Secret holds the connection under the keys that the manual lists, which include those of the Service Binding specification.
func (c Connection) Secret() *corev1.Secret {
	data := map[string][]byte{"type": []byte(bindingType), "provider": []byte(ManagedBy), "mode": []byte("standalone")}
	if c.mode == agent.ModeCluster {
		data["mode"] = []byte("cluster")
	}
	// Every client library reads these schemes, and few read valkey://.
	uri := url.URL{Scheme: "redis"}
	if c.tls {
		uri.Scheme = "rediss"
	}
	if len(c.CA) > 0 {
		data[agent.CAFile], data["certificates"] = c.CA, c.CA
	}
	if len(c.Password) > 0 {
		data[KeyUsername], data[KeyPassword] = []byte(c.Username), c.Password
		uri.User = url.UserPassword(c.Username, string(c.Password))
	}
	add := func(prefix string, endpoint v1alpha2.Endpoint) {
		uri.Host = HostPort(endpoint)
		data[prefix+"host"], data[prefix+"port"], data[prefix+"uri"] = []byte(endpoint.Host), []byte(strconv.Itoa(int(endpoint.Port))), []byte(uri.String())
	}
	add("", c.endpoints[0])
	if last := c.endpoints[len(c.endpoints)-1]; last.Name == v1alpha2.EndpointExternal {
		add("external-", last)
	}
	return &corev1.Secret{ObjectMeta: c.meta, Type: c.secretType, Data: data}
}
