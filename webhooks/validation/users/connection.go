package users

import (
	"fmt"

	kubevalidation "k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// InvalidConnectionSecrets finds a connection Secret that could never be written.
func InvalidConnectionSecrets(set *workload.Set, faults *fault.List) {
	taken := secretsInUse(set)
	for i, user := range set.Spec.Users {
		if user.ConnectionSecret == nil {
			continue
		}
		name := user.ConnectionSecret.Name
		switch {
		case len(kubevalidation.IsDNS1123Subdomain(name)) > 0:
			faults.Append(userFault(i, user, "connectionSecret.name", name, secretNameForm))
		case taken[name] != "":
			faults.Append(userFault(i, user, "connectionSecret.name", name, "this Secret holds "+taken[name]+"; choose another name"))
		default:
			taken[name] = fmt.Sprintf("the connection of the user %q", user.Name)
		}
		if !render.NeedsPassword(user) || (user.PasswordSecret == nil && render.SetsOwnPassword(user)) {
			faults.Append(userFault(i, user, "connectionSecret", nil,
				"holds the user's password, and this user has none in a Secret; set passwordSecret in place of nopass, resetpass or a password in permissions, or remove it"))
		}
	}
}

// secretsInUse says what each Secret holds that the operator reads or writes for another purpose.
func secretsInUse(set *workload.Set) map[string]string {
	uses := map[string]string{
		render.ConnectionSecretName(set.GetName()): "the connection of the default user",
		render.ACLSecretName(set.GetName()):        "the ACL file",
		render.SystemPasswordsName(set.GetName()):  "the system passwords",
		render.TrustBundle(set.NodeSet, nil).Name:  "the trusted authorities",
		render.TLSSecretName(set.NodeSet):          "the certificate",
	}
	for _, source := range render.ClientCAs(set.NodeSet) {
		uses[source.SecretName] = "a trusted authority"
	}
	for _, user := range set.Spec.Users {
		name, _ := render.PasswordSource(set, user)
		uses[name] = "users' passwords"
	}
	return uses
}
