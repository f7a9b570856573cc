package command

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/controllers/render"
)

// access is what an application needs to know, less the passwords.
type access struct {
	Cluster   bool                `json:"cluster"`
	TLS       bool                `json:"tls"`
	Endpoints []v1alpha2.Endpoint `json:"endpoints"`
	Secrets   []userSecret        `json:"secrets"`
}

type userSecret struct {
	User string `json:"user"`
	Name string `json:"name"`
}

func connectCommand(cluster *connection) *cobra.Command {
	var format outputFormat
	command := &cobra.Command{
		Use:               "connect [KIND/]NAME",
		Short:             "Show what an application needs to connect",
		Long:              "Print the endpoints, each user's connection Secret, and how a pod reads one. It reads no Secret, and prints no password.",
		Example:           "  kubectl valkey connect shop",
		ValidArgsFunction: cluster.completeReference,
		RunE: func(command *cobra.Command, args []string) error {
			_, set, err := cluster.find(command, args)
			if err != nil {
				return err
			}
			if len(set.Summary().Endpoints) == 0 {
				return refuse(command, "the operator has not published the endpoints of %s yet; see kubectl valkey status", live.Name(set))
			}
			found := accessTo(set)
			return format.write(command.OutOrStdout(), found, found.text(set.GetNamespace()))
		},
	}
	format.bind(command)
	return command
}

// accessTo lists the Secrets that users asked for before the default user's, since those are the ones meant for applications.
func accessTo(set v1alpha2.NodeSet) access {
	status, logins := set.Summary(), live.Logins(set)
	found := access{Cluster: render.ModeOfSet(set) == agent.ModeCluster, TLS: render.ClientsUseTLS(set), Endpoints: status.Endpoints, Secrets: []userSecret{}}
	for _, user := range logins {
		if user.ConnectionSecret != nil && slices.Contains(status.UserConnectionSecretNames, user.ConnectionSecret.Name) {
			found.Secrets = append(found.Secrets, userSecret{user.Name, user.ConnectionSecret.Name})
		}
	}
	if len(logins) > 0 && logins[0].Name == agent.DefaultUser && status.ConnectionSecretName != "" {
		found.Secrets = append(found.Secrets, userSecret{agent.DefaultUser, status.ConnectionSecretName})
	}
	return found
}

func (a access) text(namespace string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name, value string) { _, _ = fmt.Fprint(table, name, ":\t", line("%s", value)) }
	row("Client", map[bool]string{true: "a cluster client", false: "any"}[a.Cluster])
	row("TLS", map[bool]string{true: "on; the CA is under the Secret's key ca.crt", false: "off"}[a.TLS])
	for _, endpoint := range a.Endpoints {
		row("Endpoint "+string(endpoint.Name), render.HostPort(endpoint))
	}
	for _, secret := range a.Secrets {
		row("Secret", secret.Name+", for the user "+secret.User)
	}
	_ = table.Flush() // a Builder never fails
	if len(a.Secrets) == 0 {
		return text.String() + "\nNo user has a connection Secret. Give one in spec.users a connectionSecret with a name.\n"
	}
	fmt.Fprintf(&text, `
In a container in the namespace %s:

  env:
    - name: VALKEY_URI
      valueFrom: {secretKeyRef: {name: %s, key: uri}}

To read the URI, with its password:

  kubectl get secret %[2]s -n %[1]s -o jsonpath='{.data.uri}' | base64 -d
`, namespace, a.Secrets[0].Name)
	return text.String()
}
