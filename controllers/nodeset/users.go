package nodeset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/podfiles"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/secrets"
)

// ensureUsers writes the system passwords and the ACL file. The nodes apply the file to their servers.
func (p *Pass) ensureUsers(ctx context.Context) error {
	name := render.SystemPasswordsName(p.Set.GetName())
	passwords, err := p.secrets.SystemPasswords(ctx, name)
	if err != nil {
		return err
	}
	if err := p.secrets.Write(ctx, p.Writer, p.Set, render.InternalSecret(p.Set, name, passwords)); err != nil {
		return err
	}

	name = render.ACLSecretName(p.Set.GetName())
	var last render.ACL
	if live, err := p.secrets.Get(ctx, name); err != nil {
		return err
	} else if live != nil {
		last, _ = render.ParseACL(string(live.Data[podfiles.ACLFile])) // a spoilt file is replaced
	}
	rules := map[string][]string{}
	for _, user := range p.spec.Users {
		if rules[user.Name], err = p.passwordRules(ctx, user, last); err != nil {
			return err
		}
	}
	acl, err := render.UsersACL(p.spec.Users, rules)
	if err != nil {
		return err
	}
	acl = acl.WithSystemUsers(passwords)
	p.aclRevision = acl.Revision()
	return p.secrets.Write(ctx, p.Writer, p.Set, render.InternalSecret(p.Set, name, map[string][]byte{podfiles.ACLFile: []byte(acl.File())}))
}

// passwordRules reads a user's passwords. While none can be read the user keeps those
// that it had, and one that never had any cannot log in.
func (p *Pass) passwordRules(ctx context.Context, user v1alpha2.User, last render.ACL) ([]string, error) {
	if !render.NeedsPassword(user) {
		return nil, nil
	}
	name, keys := render.PasswordSource(p.Set, user)
	if user.PasswordSecret != nil && ptr.Deref(user.PasswordSecret.Generate, false) {
		if err := p.generatePasswords(ctx, name, keys); err != nil {
			return nil, err
		}
	}
	secret, err := p.secrets.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	var rules, missing []string
	for _, key := range keys {
		if secret != nil && len(secret.Data[key]) > 0 {
			rules = append(rules, render.PasswordRule(secret.Data[key]))
		} else {
			missing = append(missing, key)
		}
	}
	// A user that is off, or that gives its passwords in permissions, needs no Secret unless it names one.
	optional := !ptr.Deref(user.Enabled, true) || (user.PasswordSecret == nil && render.SetsOwnPassword(user))
	if len(missing) > 0 && !optional {
		p.findings = append(p.findings, plan.Finding{Reason: v1alpha2.ReasonSecretMissing, Fault: true, Message: fmt.Sprintf(
			"user %s needs a password under the key %s of Secret %s", user.Name, strings.Join(missing, ", "), name)})
	}
	if len(rules) == 0 && !optional {
		// Those that permissions gives are added again, and would pile up.
		return slices.DeleteFunc(last.PasswordRules(user.Name), func(rule string) bool { return strings.Contains(user.Permissions, rule) }), nil
	}
	return rules, nil
}

// generatePasswords fills in missing keys, and never replaces one. Only a Secret that it creates goes with the set.
func (p *Pass) generatePasswords(ctx context.Context, name string, keys []string) error {
	live, err := p.secrets.Get(ctx, name)
	if err != nil {
		return err
	}
	next := live.DeepCopy()
	if live == nil {
		next = render.PasswordSecret(p.Set, name)
	}
	if next.Data == nil {
		next.Data = map[string][]byte{}
	}
	complete := true
	for _, key := range keys {
		if len(next.Data[key]) == 0 {
			next.Data[key], complete = secrets.NewPassword(), false
		}
	}
	if complete {
		return nil
	}
	defer p.secrets.Changed(name)
	if live == nil {
		return p.Create(ctx, p.Set, next)
	}
	return p.Client.Patch(ctx, next, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
}
