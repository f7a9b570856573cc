package valkeynode

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// ensureSecrets reads what the pod mounts, and writes the node's own Secret where it needs one.
// A missing Secret holds back a new pod and the users, and nothing else.
func (p *pass) ensureSecrets(ctx context.Context) error {
	for _, err := range []error{p.loadCertificate(ctx), p.loadACL(ctx)} {
		if missing, ok := errors.AsType[*secrets.MissingError](err); ok {
			p.obstacle = podstate.Cause{Reason: v1alpha2.ReasonSecretMissing, Message: missing.Error()}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) loadACL(ctx context.Context) error {
	acl, err := p.givenACL(ctx)
	if err != nil {
		return err
	}
	own := render.NodeSecretName(p.node.Name)
	var passwords map[string][]byte
	content := map[string][]byte{}
	if given := p.node.Spec.SystemPasswordsSecretName; given != "" {
		passwords, err = p.secrets.Require(ctx, given, render.SystemUsers...)
	} else {
		passwords, err = p.secrets.SystemPasswords(ctx, own)
		content = passwords
	}
	if err != nil {
		return err
	}
	var login secrets.Login
	if p.set == nil {
		if login, err = p.ensureLogin(ctx, acl); err != nil {
			return err
		}
		acl, p.status.ConnectionSecretName = login.ACL, render.ConnectionSecretName(p.node.Name)
	}
	// Also for a given file: whatever it says, the operator must not lock itself out.
	acl = acl.WithSystemUsers(passwords)
	if p.set == nil || render.ACLSecretOf(p.node) == own {
		content = render.WithCLIPassword(content, acl, login.Password)
		content[agent.ACLFile] = []byte(acl.File())
		if err := p.secrets.Write(ctx, p.Writer, p.node, render.NodeSecret(p.node, content)); err != nil {
			return err
		}
	}
	p.acl = acl
	p.filesRevision = append(p.filesRevision, acl.Revision())
	return login.Clash
}

func (p *pass) givenACL(ctx context.Context) (acl render.ACL, err error) {
	name := p.node.Spec.UsersACLSecretName
	if name != "" {
		data, err := p.secrets.Require(ctx, name, agent.ACLFile)
		if err != nil {
			return nil, err
		}
		if acl, err = render.ParseACL(string(data[agent.ACLFile])); err != nil {
			return nil, err
		}
	}
	if p.set != nil && (!acl.LetsOperatorSetUsers() || !acl.DeclaresDefault()) {
		// A server that booted from it would be open, or could never be given another file.
		return nil, &secrets.MissingError{Secret: name, Problem: "does not hold this operator's users yet; see the status of " + p.set.GetName()}
	}
	return acl, nil
}

// ensureLogin settles a bare node's default user.
func (p *pass) ensureLogin(ctx context.Context, declared render.ACL) (secrets.Login, error) {
	own := render.NodeSecretName(p.node.Name)
	last, ranOpen, err := p.secrets.StoredACL(ctx, p.node, own)
	if err != nil {
		return secrets.Login{}, err
	}
	user := secrets.DefaultUser{
		Owner: p.node, Connection: render.NodeConnection(p.node), Declared: declared, Internal: own, Persistence: p.node.Spec.Persistence,
		// An earlier operator wrote no file for a node that was given one.
		RanOpen: ranOpen || (len(last) == 0 && p.ranWithoutOwnSecret()),
		IsOpen:  len(last) > 0 && last.Open(),
	}
	if tls := p.node.Spec.TLS; tls != nil {
		user.Certificate = tls.Certificates.Server.SecretName
	}
	return p.secrets.EnsureConnection(ctx, p.Writer, user)
}

// ranWithoutOwnSecret reports a workload that an earlier operator made, and for which it kept no Secret.
func (p *pass) ranWithoutOwnSecret() bool {
	if p.workload == nil || !metav1.IsControlledBy(p.workload, p.node) {
		return false
	}
	annotations := specOf(p.workload).annotations
	return annotations[v1alpha2.AnnotationRevision] == "" ||
		(!render.HasDefaults(annotations) && render.ACLSecretOf(p.node) != render.NodeSecretName(p.node.Name))
}
