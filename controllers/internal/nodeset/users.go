package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/render"
)

// ensureUsers writes the connection Secret, the system passwords and the ACL file. The nodes apply the file to their servers.
func (p *Pass) ensureUsers(ctx context.Context) error {
	name := render.SystemPasswordsName(p.Set.GetName())
	source, err := p.systemPasswordsSource(ctx, name)
	if err != nil {
		return err
	}
	passwords, err := p.secrets.SystemPasswords(ctx, source)
	if err != nil {
		return err
	}
	login, usersErr := p.ensureLogin(ctx)
	if usersErr == nil {
		passwords = render.WithCLIPassword(passwords, login.ACL, login.Password)
	}
	// Also without users, since the operator needs these to reach the servers.
	if err := cmp.Or(p.secrets.Write(ctx, p.Writer, p.Set, render.InternalSecret(p.Set, name, passwords)), usersErr); err != nil {
		return err
	}
	p.connectionSecret = render.ConnectionSecretName(p.Set.GetName())
	if login.Clash != nil {
		p.Fault(v1alpha2.ReasonOwnershipClash, login.Clash.Error())
	}
	acl := login.ACL.WithImporter(p.importPhase(), passwords).WithBackupUsers(p.Set, passwords).WithSystemUsers(passwords)
	p.aclRevision, p.open, p.passwords = acl.Revision(), acl.Open(), passwords
	file := map[string][]byte{agent.ACLFile: []byte(acl.File())}
	return p.secrets.Write(ctx, p.Writer, p.Set, render.InternalSecret(p.Set, render.ACLSecretName(p.Set.GetName()), file))
}

// ensureLogin renders the declared users, and settles the default user.
func (p *Pass) ensureLogin(ctx context.Context) (secrets.Login, error) {
	user := secrets.DefaultUser{
		Owner: p.Set, Connection: render.SetConnection(p.Set, p.status.Endpoints), Persistence: p.spec.Persistence,
		Internal: render.SystemPasswordsName(p.Set.GetName()), Certificate: render.TLSSecretName(p.Set),
	}
	last, ranOpen, err := p.secrets.StoredACL(ctx, p.Set, render.ACLSecretName(p.Set.GetName()))
	if err != nil {
		return secrets.Login{}, err
	}
	user.RanOpen = ranOpen
	if pod := p.inheritedPod(); pod != nil && len(last) == 0 {
		// Upstream's operator may have written no file, or kept it under another name. One that is gone may have been closed.
		name, err := p.inheritedSecret(ctx, pod, agent.ACLFile)
		if user.RanOpen = !takeover.MountsUsers(pod); name != "" {
			_, user.RanOpen, err = p.secrets.StoredACL(ctx, p.Set, name)
		}
		if err != nil {
			return secrets.Login{}, err
		}
	}
	user.IsOpen = len(last) > 0 && last.Open()
	if p.usersConfirmed(last.Revision()) {
		user.InForce = last
	}
	rules, plain := map[string][]string{}, map[string][]byte{}
	for _, declared := range p.spec.Users {
		if rules[declared.Name], plain[declared.Name], err = p.passwordRules(ctx, declared, last); err != nil {
			return secrets.Login{}, err
		}
	}
	user.DeclaredPassword = plain[agent.DefaultUser]
	if user.Declared, err = render.UsersACL(p.spec.Users, rules); err != nil {
		return secrets.Login{}, err
	}
	p.ensureUserConnections(ctx, plain, user.Declared, user.InForce)
	return p.secrets.EnsureConnection(ctx, p.Writer, user)
}

// usersConfirmed reports whether every member's server has this revision of the ACL file.
func (p *Pass) usersConfirmed(revision string) bool {
	return !slices.ContainsFunc(p.Members, func(m *Member) bool { return m.Node.Status.ACLRevision != revision })
}

// ensureUserConnections keeps the Secrets that users ask for, given their passwords by name. No failure of one holds up the users.
func (p *Pass) ensureUserConnections(ctx context.Context, passwords map[string][]byte, next, inForce render.ACL) {
	var names []string
	for _, user := range p.spec.Users {
		if user.ConnectionSecret == nil {
			continue
		}
		name, connection := user.ConnectionSecret.Name, render.UserConnection(p.Set, p.status.Endpoints, user)
		written := slices.Contains(p.status.UserConnectionSecretNames, name)
		if connection.Password = passwords[user.Name]; len(connection.Password) > 0 {
			err := p.secrets.WriteUserConnection(ctx, p.Writer, p.Set, connection, next, inForce)
			p.Note(err)
			written = written || err == nil
		} else if ptr.Deref(user.Enabled, true) {
			source, _ := render.PasswordSource(p.Set, user)
			p.Fault(v1alpha2.ReasonSecretMissing, fmt.Sprintf("Secret %s needs the password of user %s, and Secret %s has at most a hash of it; give the password itself", name, user.Name, source))
		}
		if written {
			names = append(names, name)
		}
	}
	for _, name := range p.status.UserConnectionSecretNames {
		if slices.Contains(names, name) {
			continue
		}
		if err := p.secrets.RemoveUserConnection(ctx, p.Writer, p.Set, name); err != nil {
			p.Note(err)
			names = append(names, name)
		}
	}
	p.status.UserConnectionSecretNames = names
}

// passwordRules reads a user's passwords, of which plain is the first that is no hash. While none
// can be read the user keeps those that it had, and one that never had any cannot log in.
func (p *Pass) passwordRules(ctx context.Context, user v1alpha2.User, last render.ACL) (rules []string, plain []byte, err error) {
	if !render.NeedsPassword(user) {
		return nil, nil, nil
	}
	name, keys := render.PasswordSource(p.Set, user)
	if user.PasswordSecret != nil && ptr.Deref(user.PasswordSecret.Generate, false) {
		if err := p.generatePasswords(ctx, name, keys); err != nil {
			return nil, nil, err
		}
	}
	secret, err := p.secrets.Get(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	var missing []string
	for _, key := range keys {
		if secret != nil && len(secret.Data[key]) > 0 {
			rules = append(rules, render.PasswordRule(secret.Data[key]))
			if plain == nil && !render.IsHash(secret.Data[key]) {
				plain = secret.Data[key]
			}
		} else {
			missing = append(missing, key)
		}
	}
	// A user that is off, or that gives its passwords in permissions, needs no Secret unless it names one.
	optional := !ptr.Deref(user.Enabled, true) || (user.PasswordSecret == nil && render.SetsOwnPassword(user))
	if len(missing) > 0 && !optional {
		p.Fault(v1alpha2.ReasonSecretMissing, fmt.Sprintf("user %s needs a password under the key %s of Secret %s", user.Name, strings.Join(missing, ", "), name))
	}
	if len(rules) == 0 && !optional {
		// Those that permissions gives are added again, and would pile up.
		return slices.DeleteFunc(last.PasswordRules(user.Name), func(rule string) bool { return strings.Contains(user.Permissions, rule) }), nil, nil
	}
	return rules, plain, nil
}

// generatePasswords fills in missing keys, and never replaces one. Only a Secret that it creates can go with the set.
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
	if render.MadeFor(p.Set, next) && owned.CheckOwner(p.Set, next) == nil {
		return p.secrets.WriteLasting(ctx, p.Writer, p.Set, next, p.spec.Persistence)
	}
	if complete {
		return nil
	}
	defer p.secrets.Changed(name)
	return p.Client.Patch(ctx, next, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
}
