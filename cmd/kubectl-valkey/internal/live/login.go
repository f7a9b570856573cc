package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

// Logins are the users of a set that a person can log in as, the default user first.
func Logins(set v1alpha2.NodeSet) []v1alpha2.User {
	users := slices.Clone(set.SharedSpec().Users)
	first := v1alpha2.User{Name: agent.DefaultUser, PasswordSecret: &v1alpha2.PasswordSecret{Name: render.ConnectionSecretName(set.GetName()), Keys: []string{render.KeyPassword}}}
	if i := slices.IndexFunc(users, func(user v1alpha2.User) bool { return user.Name == agent.DefaultUser }); i >= 0 {
		first = users[i]
		users = slices.Delete(users, i, i+1)
	}
	return slices.DeleteFunc(slices.Insert(users, 0, first), func(user v1alpha2.User) bool {
		return !ptr.Deref(user.Enabled, true) || ptr.Deref(user.ResetPass, false)
	})
}

// Login finds the named user among those, or takes the first, and reads its password.
func (c *Client) Login(ctx context.Context, set v1alpha2.NodeSet, name string) (username string, password []byte, err error) {
	var names []string
	for _, user := range Logins(set) {
		if names = append(names, user.Name); name == "" || name == user.Name {
			password, err := c.password(ctx, set, user)
			return user.Name, password, err
		}
	}
	if len(names) == 0 {
		return "", nil, fmt.Errorf("no user of %s can log in with a password; add one to spec.users, with a preset and passwordSecret: {generate: true}", Name(set))
	}
	return "", nil, fmt.Errorf("%s has no user %q that can log in with a password; choose from: %s", Name(set), name, strings.Join(names, ", "))
}

func (c *Client) password(ctx context.Context, set v1alpha2.NodeSet, user v1alpha2.User) ([]byte, error) {
	if !render.NeedsPassword(user) {
		return []byte("any"), nil
	}
	name, keys := render.PasswordSource(set, user)
	secret, err := c.Kubernetes.CoreV1().Secrets(set.GetNamespace()).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the password of %s: %w", user.Name, err)
	}
	for _, key := range keys {
		if value := secret.Data[key]; len(value) > 0 && !render.IsHash(value) {
			return value, nil
		}
	}
	return nil, fmt.Errorf("the Secret %s has at most a hash of the password of %s; choose another user with --login", name, user.Name)
}
