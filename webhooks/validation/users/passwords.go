package users

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	kubevalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// ConflictingPasswordFlags finds nopass beside resetpass.
func ConflictingPasswordFlags(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		if ptr.Deref(user.NoPass, false) && ptr.Deref(user.ResetPass, false) {
			faults.Append(userFault(i, user, "nopass", true, "lets any password in, while resetpass lets none in; keep one of the two"))
		}
	}
}

const secretNameForm = "no Secret can have this name; use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end"

const passwordKeyForm = "a Secret's key is at most 253 letters, digits, '-', '_' and '.', is not \".\" and does not begin with \"..\""

// InvalidPasswordSecrets finds Secrets and keys that can never exist. One that does not exist yet is no fault.
func InvalidPasswordSecrets(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		if !render.NeedsPassword(user) {
			continue // UnusedPasswordSecret warns.
		}
		source := ptr.Deref(user.PasswordSecret, v1alpha2.PasswordSecret{})
		generate := ptr.Deref(source.Generate, false)
		if source.Name != "" && len(kubevalidation.IsDNS1123Subdomain(source.Name)) > 0 {
			faults.Append(userFault(i, user, "passwordSecret.name", source.Name, secretNameForm))
		} else if generate && (source.Name == render.ACLSecretName(set.GetName()) || source.Name == render.SystemPasswordsName(set.GetName())) {
			faults.Append(userFault(i, user, "passwordSecret.name", source.Name,
				"the operator rewrites this Secret, so a generated password would not last; choose another name"))
		}
		for j, key := range source.Keys {
			if len(kubevalidation.IsConfigMapKey(key)) > 0 {
				faults.Append(userFault(i, user, fmt.Sprintf("passwordSecret.keys[%d]", j), key, passwordKeyForm+"; choose another key"))
			}
		}
		needsKey := generate || ptr.Deref(user.Enabled, true) && (user.PasswordSecret != nil || !render.SetsOwnPassword(user))
		nameReported := !render.IsWord(user.Name) || user.Name[0] == '_' || user.Name[0] == '('
		if len(source.Keys) == 0 && needsKey && !nameReported && len(kubevalidation.IsConfigMapKey(user.Name)) > 0 {
			faults.Append(userFault(i, user, "passwordSecret.keys", nil, fmt.Sprintf(
				"the key defaults to the user's name, but %s; name a key here", passwordKeyForm)))
		}
	}
}

// PasswordsInSpec warns of a password in plain text.
func PasswordsInSpec(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		if strings.ContainsAny(user.Permissions, "<>") && afterPermissions(user).PlainPassword {
			faults.Append(userFault(i, user, "permissions", nil,
				"holds a password that anyone who may read this object can see; move it to a Secret and name that in passwordSecret"))
		}
	}
}

// UnusedPasswordSecrets warns of a Secret that is never read.
func UnusedPasswordSecrets(set *workload.Set, faults *fault.List) {
	for i, user := range set.Spec.Users {
		source := ptr.Deref(user.PasswordSecret, v1alpha2.PasswordSecret{})
		if render.NeedsPassword(user) || source.Name == "" && len(source.Keys) == 0 && !ptr.Deref(source.Generate, false) {
			continue
		}
		detail := "is not read, because nopass lets any password in; remove one of the two"
		if ptr.Deref(user.ResetPass, false) {
			detail = "is not read, because resetpass lets no password in; remove one of the two"
		}
		faults.Append(userFault(i, user, "passwordSecret", nil, detail))
	}
}

var allCommands = regexp.MustCompile(`(?i)(^|[\s(])(\+@all|allcommands)($|[\s)])`)

// OpenDefault warns of a declared user "default" with every command and no password.
func OpenDefault(set *workload.Set, faults *fault.List) {
	users := set.Spec.Users
	i := slices.IndexFunc(users, func(user v1alpha2.User) bool { return user.Name == "default" })
	if i < 0 || !ptr.Deref(users[i].Enabled, true) || !ptr.Deref(users[i].NoPass, false) || ptr.Deref(users[i].ResetPass, false) {
		return
	}
	if users[i].Preset == v1alpha2.PresetAdmin || slices.Contains(ptr.Deref(users[i].Commands, v1alpha2.CommandRules{}).Allow, "@all") || allCommands.MatchString(users[i].Permissions) {
		faults.Append(fault.Fault{Path: fault.Item("spec.users", i) + ".nopass", Identity: "nopass",
			Detail: `the user "default" has every command and no password, so anyone can run them; give it a password, or fewer commands`})
	}
}
