package validation

import (
	"fmt"
	"slices"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/conversion"
)

// RuleOpenDefaultUser names the warning about servers that anyone can use.
const RuleOpenDefaultUser = "OpenDefaultUser"

// OpenDefaultUser reports an object that is open although its spec does not say so. With
// unmarked, it also reports one that the operator has not seen yet, and so will mark.
func OpenDefaultUser(object conversion.Object, unmarked bool) []Fault {
	users, _ := object.Get("spec.users").([]any)
	declared := slices.ContainsFunc(users, func(user any) bool {
		fields, _ := user.(map[string]any)
		return fields["name"] == agent.DefaultUser
	})
	mark, _ := object.Annotation(v1alpha2.AnnotationOpenDefaultUser)
	willBeMarked := unmarked && object.Get("status") != nil && object.Get("status.connectionSecretName") == nil
	if declared || (mark != "true" && !willBeMarked) {
		return nil
	}
	name, _ := object.Get("metadata.name").(string)
	fault := Fault{Rule: RuleOpenDefaultUser, Path: "spec.users", Detail: fmt.Sprintf(
		"the user default is not declared, and any pod can use it with no password; to close it with no downtime, "+
			"have the applications log in with the username and password in Secret %s, then remove the annotation %s",
		render.ConnectionSecretName(name), v1alpha2.AnnotationOpenDefaultUser)}
	if object.Kind() == v1alpha2.KindValkeyNode {
		fault.Path, fault.Detail = "spec.usersACLSecretName", "unless an ACL file declares it, "+fault.Detail
	}
	if mark != "true" {
		fault.Detail += "; the upgrade adds both"
	}
	return []Fault{fault}
}
