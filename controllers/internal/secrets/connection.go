package secrets

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/render"
)

// DefaultUser is what decides how the default user of a set or a bare node logs in.
type DefaultUser struct {
	Owner      client.Object
	Connection render.Connection
	// Declared is the owner's own users, and DeclaredPassword the first of the default user's, if it is among them.
	Declared         render.ACL
	DeclaredPassword []byte
	// InForce is the ACL file that every server has confirmed; nil while they differ.
	InForce render.ACL
	// RanOpen means that an earlier operator ran the owner's servers with an open default user.
	RanOpen bool
	// IsOpen means that the servers are open now.
	IsOpen bool
	// Internal names the Secret that has a copy of the password, and Certificate the one with the CA, if there is TLS.
	Internal, Certificate string
	Persistence           *v1alpha2.Persistence
}

// Login is the outcome for a DefaultUser.
type Login struct {
	// ACL is the declared users with the default user.
	ACL render.ACL
	// Password logs in as the default user; empty if the operator knows none that does.
	Password []byte
	// Clash means that applications need a generated password, and the connection Secret's name is someone else's.
	Clash error
}

// EnsureConnection settles the default user, and writes the connection Secret before any server can ask for its password.
func (r Reader) EnsureConnection(ctx context.Context, writer *owned.Writer, user DefaultUser) (Login, error) {
	open, err := staysOpen(ctx, writer, user)
	if err != nil {
		return Login{}, err
	}
	password, err := r.defaultPassword(ctx, user)
	if err != nil {
		return Login{}, err
	}
	login := Login{ACL: user.Declared.WithClosedDefault(password)}
	if open {
		login.ACL = user.Declared.WithOpenDefault()
	}
	if login.ACL.Admits(agent.DefaultUser, password) {
		login.Password = password
	}
	user.Connection.Password = login.Password
	secret, _, err := r.connectionSecret(ctx, user.Connection, user.Certificate, login.ACL, user.InForce)
	if err != nil {
		return Login{}, err
	}
	err = r.WriteLasting(ctx, writer, user.Owner, secret, user.Persistence)
	if owned.Stalled(err) != v1alpha2.ReasonOwnershipClash {
		return login, err
	}
	if !open && !user.Declared.DeclaresDefault() {
		login.Clash = err
	}
	return login, nil
}

// connectionSecret adds the CA from the named Secret. It keeps the published password for as long as that
// logs in and the new one may not yet, since applications pick up a change at any moment. live is nil if there is none.
func (r Reader) connectionSecret(ctx context.Context, connection render.Connection, certificate string, next, inForce render.ACL) (desired, live *corev1.Secret, err error) {
	if certificate != "" {
		files, _, err := r.read(ctx, certificate)
		if err != nil {
			return nil, nil, err
		}
		connection.CA, _ = Roots(valueOf(files, agent.CAFile)) // the nodes report a certificate that is missing or damaged
	}
	if live, err = r.Get(ctx, connection.Secret().Name); err != nil {
		return nil, nil, err
	}
	published, user := valueOf(live, render.KeyPassword), connection.Username
	if len(connection.Password) > 0 && next.Admits(user, published) && (inForce == nil || !inForce.Admits(user, connection.Password)) {
		connection.Password = published
	}
	return connection.Secret(), live, nil
}

// WriteUserConnection writes a declared user's connection Secret. next is the ACL file that the servers are about to get.
func (r Reader) WriteUserConnection(ctx context.Context, writer *owned.Writer, set v1alpha2.NodeSet, connection render.Connection, next, inForce render.ACL) error {
	desired, live, err := r.connectionSecret(ctx, connection, render.TLSSecretName(set), next, inForce)
	if err != nil {
		return err
	}
	if live != nil && !isUserConnection(set, live) {
		return &owned.ClashError{Kind: "Secret", Name: live.Name, Holder: "someone else"}
	}
	return r.Write(ctx, writer, set, desired)
}

// RemoveUserConnection deletes a connection Secret that no user asks for any more.
func (r Reader) RemoveUserConnection(ctx context.Context, writer *owned.Writer, set v1alpha2.NodeSet, name string) error {
	live, err := r.Get(ctx, name)
	if live == nil || !isUserConnection(set, live) {
		return err
	}
	defer r.Changed(name)
	return writer.Remove(ctx, set, live)
}

// isUserConnection goes by the type too, since the set's other Secrets have the same labels and hold what cannot be made again.
func isUserConnection(set v1alpha2.NodeSet, secret *corev1.Secret) bool {
	return secret.Type == render.BindingSecretType && render.MadeFor(set, secret)
}

// staysOpen marks an object that ran open, once, and reports whether it has that mark.
func staysOpen(ctx context.Context, writer *owned.Writer, user DefaultUser) (bool, error) {
	if user.Declared.DeclaresDefault() || render.MarkedOpen(user.Owner) {
		return render.MarkedOpen(user.Owner), nil
	}
	if user.RanOpen {
		return true, writer.Mark(ctx, user.Owner, v1alpha2.AnnotationOpenDefaultUser)
	}
	if !user.IsOpen {
		return false, nil
	}
	// Closing cuts applications off, so it must not rest on a cache that has yet to see the mark.
	latest, _ := user.Owner.DeepCopyObject().(client.Object)
	err := writer.API.Get(ctx, client.ObjectKeyFromObject(latest), latest)
	return render.MarkedOpen(latest), err
}

// defaultPassword is the declared password, or else the one that applications already have, or else a new one.
func (r Reader) defaultPassword(ctx context.Context, user DefaultUser) ([]byte, error) {
	if len(user.DeclaredPassword) > 0 {
		return user.DeclaredPassword, nil
	}
	for _, source := range []struct{ secret, key string }{
		{render.ConnectionSecretName(user.Owner.GetName()), render.KeyPassword}, {user.Internal, agent.DefaultUser},
	} {
		last, _, err := r.read(ctx, source.secret)
		if err != nil {
			return nil, err
		}
		if password := valueOf(last, source.key); len(password) > 0 && owned.Stalled(owned.CheckOwner(user.Owner, last)) == "" {
			return password, nil
		}
	}
	return NewPassword(), nil
}

func valueOf(secret *corev1.Secret, key string) []byte {
	if secret == nil {
		return nil
	}
	return secret.Data[key]
}

// StoredACL reads the ACL file that the operator last wrote for an owner. ranOpen means that
// it is an earlier operator's, and open. Of a spoilt file, which is about to be replaced, it reads what it can,
// since a default user that is off must not be taken for one that was never declared.
func (r Reader) StoredACL(ctx context.Context, owner client.Object, name string) (last render.ACL, ranOpen bool, err error) {
	live, err := r.Get(ctx, name)
	if err != nil || live == nil {
		return nil, false, err
	}
	for line := range strings.Lines(string(live.Data[agent.ACLFile])) {
		users, _ := render.ParseACL(line)
		last = append(last, users...)
	}
	return last, len(last) > 0 && last.Open() && render.PredatesClosing(live) && owned.CheckOwner(owner, live) == nil, nil
}
