package render

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
)

const (
	fixByNothing  = "remove it"
	fixByExternal = "use networking.external"
	fixByTLS      = "use the tls field"
	fixByUsers    = "declare users in the users field, or in a node's ACL Secret"
)

// ownedDirectives are set by the operator or the agent on every server. Each maps to what to do instead.
var ownedDirectives = map[string]string{
	"port": fixByNothing, "bind": fixByNothing, "bind-source-addr": fixByNothing, "daemonize": fixByNothing,
	"unixsocket": fixByNothing, "unixsocketperm": fixByNothing, "unixsocketgroup": fixByNothing,
	"dir": "use the persistence field", "dbfilename": fixByNothing, "appenddirname": fixByNothing,
	agent.DirectiveReport: fixByNothing,
	"aclfile":             fixByUsers, "requirepass": fixByUsers,
	"cluster-enabled": "use a ValkeyCluster for cluster mode, and a ValkeyNode with no topology labels for a plain server",
	"tls-port":        fixByTLS, "tls-cluster": fixByTLS, "tls-replication": fixByTLS,
	"tls-cert-file": fixByTLS, "tls-key-file": fixByTLS, "tls-ca-cert-file": fixByTLS,
}

// ownedInCluster are owned as well where the server runs in cluster mode.
var ownedInCluster = map[string]string{
	"cluster-config-file": fixByNothing, "cluster-port": fixByNothing,
	"cluster-announce-ip": fixByNothing, "cluster-announce-port": fixByNothing, "cluster-announce-tls-port": fixByNothing,
	"cluster-announce-bus-port": fixByNothing, "cluster-announce-human-nodename": fixByNothing,
	"cluster-announce-client-ipv4": fixByExternal, "cluster-announce-client-ipv6": fixByExternal,
	"cluster-announce-hostname":       "use networking.discovery.preferredEndpointType",
	"cluster-preferred-endpoint-type": "use networking.discovery.preferredEndpointType",
	"cluster-allow-replica-migration": "use the replicas field", "replicaof": "use the replicas field",
	"cluster-replica-no-failover": fixByNothing, "primaryuser": fixByNothing, "primaryauth": fixByNothing,
}

// ownedInInstance are owned as well in a Valkey, and so is every cluster-* directive.
var ownedInInstance = map[string]string{
	"replicaof": "use the replicas field", "primaryuser": fixByNothing, "primaryauth": fixByNothing,
	"replica-read-only":        "remove it; a former primary must refuse writes",
	"repl-ping-replica-period": "remove it; failover depends on a ping every second",
}

// OwnedDirectiveOf is OwnedDirective for any node, those of a Valkey included.
func OwnedDirectiveOf(node *v1alpha2.ValkeyNode, name string) (instead string, owned bool) {
	if ModeOf(node) == agent.ModeReplication && strings.HasPrefix(name, "cluster-") {
		return "remove it, or use a ValkeyCluster for cluster mode", true
	}
	if node.Spec.ExternalAddress != nil && slices.Contains(ClientPortDirectives, name) {
		return fixByNothing, true
	}
	if instead, owned = OwnedDirective(name, ModeOf(node) == agent.ModeCluster); !owned && ModeOf(node) == agent.ModeReplication {
		instead, owned = ownedInInstance[name]
	}
	return instead, owned
}

// OwnedDirective reports whether the operator sets a directive itself, given its canonical
// name, and what to do instead. Rendering passes over a spec's value for it.
func OwnedDirective(name string, clustered bool) (instead string, owned bool) {
	if instead, owned = ownedDirectives[name]; !owned && clustered {
		instead, owned = ownedInCluster[name]
	}
	return instead, owned
}

// ValueInForce is the value that a node's server has for an owned directive, where that is the same on every start.
func ValueInForce(node *v1alpha2.ValkeyNode, name string) (value string, known bool) {
	values := map[string]string{
		"bind": agent.Bind, "daemonize": "no", "dir": agent.DataDir, "dbfilename": "dump.rdb", "appenddirname": "appendonlydir",
		"replica-read-only": "yes", "cluster-enabled": "no", "cluster-config-file": "nodes.conf", "cluster-port": "0",
		"tls-port": "0", "tls-cluster": "no", "tls-replication": "no",
	}
	if node.Spec.TLS != nil {
		values["tls-cert-file"], values["tls-key-file"] = path.Join(agent.TLSDir, agent.CertFile), path.Join(agent.TLSDir, agent.KeyFile)
	}
	maps.Copy(values, fixedDirectives(node))
	value, known = values[name]
	return value, known
}

var directiveName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// Directives are a node's settings by canonical name, less those that only its agent can know.
type Directives struct {
	// Live can be changed on a running server.
	Live map[string]string
	// Boot need a restart. So does any that the catalog does not know, since it has no default to return to.
	Boot map[string]string
	// Given are those of both that come from the spec.
	Given map[string]string
}

// NodeDirectives lays a node's config over the operator's defaults.
func NodeDirectives(node *v1alpha2.ValkeyNode) (Directives, error) {
	server, err := patched(serverContainer(node), node.Spec.Containers)
	if err != nil {
		return Directives{}, err
	}
	release, _ := catalog.ForImage(server.Image)
	given := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(node.Spec.Config)) {
		field, name := "spec.config["+strconv.Quote(written)+"]", strings.ToLower(written)
		value, ok := node.Spec.Config[written].Text()
		switch {
		case !ok:
			return Directives{}, stalled(field, "must be a string, a whole number or a boolean")
		case !directiveName.MatchString(name):
			return Directives{}, stalled(field, "is not a directive's name; use letters, digits, '-', '_' and '.'")
		case name == "include" || name == "user" || name == "rename-command":
			return Directives{}, stalled(field, "would bypass the operator's own settings; remove it, and limit commands through users")
		}
		if directive, known := release.Directive(name); known {
			name = directive.Name
			if value == `""` && directive.Type != catalog.TypeString {
				value = "" // as one writes it in a file: save ""
			}
		}
		if _, owned := OwnedDirectiveOf(node, name); !owned {
			given[name] = value
		}
	}

	values := defaultDirectives(node, server, given)
	directives := Directives{Live: map[string]string{}, Boot: fixedDirectives(node), Given: given}
	for name, value := range given {
		if name == "client-output-buffer-limit" {
			// It changes only the classes that it names.
			value = strings.TrimSpace(values[name] + " " + value)
		}
		values[name] = value
	}
	for name, value := range values {
		if directive, known := release.Directive(name); directive.Mutable {
			directives.Live[name] = value
		} else if !known || value != directive.Default {
			directives.Boot[name] = value
		}
	}
	return directives, nil
}

func fixedDirectives(node *v1alpha2.ValkeyNode) map[string]string {
	port := strconv.Itoa(agent.ClientPort)
	values := map[string]string{"port": port}
	if allowsPlaintext(node) {
		maps.Copy(values, map[string]string{"port": strconv.Itoa(agent.InnerPlaintextPort), "tls-port": strconv.Itoa(agent.InnerTLSPort), "replica-announce-port": port})
	} else if node.Spec.TLS != nil {
		maps.Copy(values, map[string]string{"port": "0", "tls-port": port, "tls-cluster": "yes", "tls-replication": "yes"})
	}
	if allowsPlaintext(node) && ModeOf(node) == agent.ModeCluster {
		maps.Copy(values, map[string]string{"cluster-port": strconv.Itoa(agent.BusPort), "cluster-announce-port": port, "cluster-announce-tls-port": port})
	}
	if ModeOf(node) == agent.ModeCluster {
		values["cluster-enabled"] = "yes"
		// With yes, a drained primary and its replicas would join the shard that took their last slot.
		values["cluster-allow-replica-migration"] = "no"
	}
	if ModeOf(node) == agent.ModeReplication {
		values["repl-ping-replica-period"] = "1"
	}
	return values
}

// File is valkey.conf. Every value is quoted, so that it stays one value.
func (d Directives) File() string {
	var file strings.Builder
	for _, values := range []map[string]string{d.Boot, d.Live} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if name != "loadmodule" {
				file.WriteString(agent.ConfigLine(name, values[name]))
				continue
			}
			// The only directive that does not split one quoted string itself: a path, then its arguments.
			file.WriteString(name)
			for word := range strings.FieldsSeq(values[name]) {
				file.WriteString(" " + agent.Quote(word))
			}
			file.WriteString("\n")
		}
	}
	return file.String()
}
