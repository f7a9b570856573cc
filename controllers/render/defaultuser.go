package render

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// labelClosedByDefault marks the Secrets of an operator that closes an undeclared default user. Only
// an ACL file in a Secret without it can be open although nobody chose that.
const labelClosedByDefault = "valkey.io/closed-by-default"

func closedByDefault(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.Labels[labelClosedByDefault] = "true"
	return meta
}

// PredatesClosing reports a Secret from an operator that left an undeclared default user open.
func PredatesClosing(secret *corev1.Secret) bool { return secret.Labels[labelClosedByDefault] == "" }

// MarkedOpen reports an object whose undeclared default user stays open.
func MarkedOpen(object metav1.Object) bool {
	return object.GetAnnotations()[v1alpha2.AnnotationOpenDefaultUser] == "true"
}

// DeclaresDefault reports whether the file has a line for the default user.
func (a ACL) DeclaresDefault() bool { return a.has(agent.DefaultUser) }

// WithOpenDefault spells out what a server assumes of a file that has no line for the default user.
func (a ACL) WithOpenDefault() ACL { return a.withDefault("on", "nopass", "~*", "&*", "+@all") }

// WithClosedDefault gives an undeclared default user a password, and all but the administration of the server.
func (a ACL) WithClosedDefault(password []byte) ACL {
	return a.withDefault("on", hashRule(password), "~*", "&*", "+@all", "-@admin")
}

func (a ACL) withDefault(rules ...string) ACL {
	if a.DeclaresDefault() {
		return a
	}
	return append(slices.Clone(a), ACLUser{Name: agent.DefaultUser, Rules: rules})
}

// DefaultRules are the default user's rules, as a server would take them from this file.
func (a ACL) DefaultRules() []string {
	complete := a.WithOpenDefault()
	return complete[slices.IndexFunc(complete, func(user ACLUser) bool { return user.Name == agent.DefaultUser })].Rules
}

// Open reports whether a server with this file serves a client that does not log in.
func (a ACL) Open() bool {
	on, nopass := false, false
	for _, rule := range a.DefaultRules() {
		switch lower := strings.ToLower(rule); {
		case lower == "on", lower == "off":
			on = lower == "on"
		case lower == "reset":
			on, nopass = false, false
		case lower == "nopass", lower == "resetpass", rule[0] == '>', rule[0] == '#':
			nopass = lower == "nopass"
		}
	}
	return on && nopass
}

// Admits reports whether a user can log in with this password.
func (a ACL) Admits(name string, password []byte) bool {
	return len(password) > 0 && ((name == agent.DefaultUser && a.Open()) || slices.ContainsFunc(a, func(user ACLUser) bool {
		return user.Name == name && !slices.Contains(user.Rules, "off") && slices.Contains(user.Rules, hashRule(password))
	}))
}

// WithCLIPassword adds the password that valkey-cli finds in a pod's environment.
// An open server refuses a password that comes with no user name, so it gets none.
func WithCLIPassword(data map[string][]byte, acl ACL, password []byte) map[string][]byte {
	data = maps.Clone(data)
	if delete(data, agent.DefaultUser); len(password) > 0 && !acl.Open() {
		data[agent.DefaultUser] = password
	}
	return data
}
