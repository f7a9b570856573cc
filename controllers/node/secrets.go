package node

import (
	"context"
	"errors"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/podfiles"
	"valkey.io/valkey-operator/controllers/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/secrets"
)

// ensureSecrets reads what the pod mounts, and writes the node's own Secret where it needs one.
// A missing Secret holds back a new pod and the users, and nothing else.
func (p *pass) ensureSecrets(ctx context.Context) error {
	var certificateErr error
	if tls := p.node.Spec.TLS; tls != nil {
		certificateErr = p.secrets.CheckCertificate(ctx, tls.Certificates.Server.SecretName, render.TLSServerName(p.node))
	}
	for _, err := range []error{certificateErr, p.loadACL(ctx)} {
		var missing *secrets.MissingError
		if errors.As(err, &missing) {
			p.obstacle = podstate.Cause{Reason: v1alpha2.ReasonSecretMissing, Message: missing.Error()}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) loadACL(ctx context.Context) error {
	spec, own := p.node.Spec, render.NodeSecretName(p.node.Name)
	var acl render.ACL
	if spec.UsersACLSecretName != "" {
		data, err := p.secrets.Require(ctx, spec.UsersACLSecretName, podfiles.ACLFile)
		if err != nil {
			return err
		}
		if acl, err = render.ParseACL(string(data[podfiles.ACLFile])); err != nil {
			return err
		}
		if p.set != nil && !acl.LetsOperatorSetUsers() {
			// A server that booted from it could never be given another file.
			return &secrets.MissingError{Secret: spec.UsersACLSecretName, Problem: "does not hold this operator's users yet; see the status of " + p.set.GetName()}
		}
	}

	var passwords map[string][]byte
	var err error
	content := map[string][]byte{}
	if spec.SystemPasswordsSecretName != "" {
		passwords, err = p.secrets.Require(ctx, spec.SystemPasswordsSecretName, render.SystemUsers...)
	} else {
		passwords, err = p.secrets.SystemPasswords(ctx, own)
		content = passwords
	}
	if err != nil {
		return err
	}
	// Also for a given file: whatever it says, the operator must not lock itself out.
	acl = acl.WithSystemUsers(passwords)
	if render.ACLSecretOf(p.node) == own {
		content[podfiles.ACLFile] = []byte(acl.File())
		if err := p.secrets.Write(ctx, p.Writer, p.node, render.NodeSecret(p.node, content)); err != nil {
			return err
		}
	}
	p.acl = acl
	p.filesRevision = append(p.filesRevision, acl.Revision())
	return nil
}
