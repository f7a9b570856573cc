package conversion

import (
	"maps"
	"strings"

	"valkey.io/valkey-operator/api/v1alpha1"
)

// ACLUsers is the path of upstream's spelling of spec.users, whose items have another shape too.
const ACLUsers = "spec.acl.users"

var userPaths = strings.NewReplacer("].passwordSecret", "].password.secret", "].nopass", "].password.type", "].resetpass", "].password.type", "].enabled", "].state")

var (
	enabledIn = map[v1alpha1.UserState]bool{v1alpha1.UserEnabled: true, v1alpha1.UserDisabled: false}
	flagsOf   = map[v1alpha1.PasswordType]struct{ nopass, resetpass bool }{
		v1alpha1.PasswordSecret: {}, v1alpha1.PasswordAny: {nopass: true}, v1alpha1.PasswordDisabled: {resetpass: true},
	}
)

// eachUser translates a list of users. translate changes a copy of one, and leaves the fields that it does not know.
func eachUser(translate func(user map[string]any) bool) func(any) (any, bool) {
	return func(value any) (any, bool) {
		items, isList := value.([]any)
		users := make([]any, len(items))
		for i, item := range items {
			user, isObject := item.(map[string]any)
			if user = maps.Clone(user); !isObject || !translate(user) {
				return nil, false
			}
			users[i] = user
		}
		return users, isList
	}
}

// userUp never fails on a value that the schema admits, since the user would then be dropped.
func userUp(user map[string]any) bool {
	state, _ := user["state"].(string)
	if enabled, known := enabledIn[v1alpha1.UserState(state)]; known {
		user["enabled"] = enabled
		delete(user, "state")
	}
	password, isObject := user["password"].(map[string]any)
	if !isObject {
		return true
	}
	password = maps.Clone(password)
	kind, _ := password["type"].(string)
	if flags, known := flagsOf[v1alpha1.PasswordType(kind)]; known {
		user["nopass"], user["resetpass"] = flags.nopass, flags.resetpass
		delete(password, "type")
	}
	if secret, set := password["secret"]; set {
		user["passwordSecret"] = secret
		delete(password, "secret")
	}
	if user["password"] = password; len(password) == 0 {
		delete(user, "password")
	}
	return true
}

// userDown fails for flags that no type of password spells.
func userDown(user map[string]any) bool {
	for state, enabled := range enabledIn {
		if user["enabled"] == enabled {
			user["state"] = string(state)
		}
	}
	password := map[string]any{}
	unknown, _ := user["password"].(map[string]any)
	maps.Copy(password, unknown)
	for kind, flags := range flagsOf {
		if user["nopass"] == flags.nopass && user["resetpass"] == flags.resetpass {
			password["type"] = string(kind)
		}
	}
	if password["type"] == nil && (user["nopass"] != nil || user["resetpass"] != nil) {
		return false
	}
	if secret, set := user["passwordSecret"]; set {
		password["secret"] = secret
	}
	if len(password) > 0 {
		user["password"] = password
	}
	for _, name := range []string{"enabled", "nopass", "resetpass", "passwordSecret"} {
		delete(user, name)
	}
	return true
}
