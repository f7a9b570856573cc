package valkeynode

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/observer"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
)

// liveState is what one server process has been given. Mounted files lag, so a new process gets it all again.
type liveState struct {
	runID, config, acl, certificate string
	// users is the digest of the server's users just after acl was applied.
	users [sha256.Size]byte
}

// observeServer returns the node's server, or why it is silent.
func (p *pass) observeServer(ctx context.Context) (answering *server, silence string, err error) {
	p.status.Role = ""
	if podstate.ServerDown(p.pod) || p.pod.Status.PodIP == "" {
		p.Observer.Forget(p.key)
		p.queries.Delete(p.key)
		return nil, "the server is not running", nil
	}
	endpoint, err := p.secrets.Endpoint(ctx, p.node, p.pod)
	if missing := (*secrets.MissingError)(nil); errors.As(err, &missing) {
		return nil, missing.Error(), nil
	} else if err != nil {
		return nil, "", err
	}
	target := observer.Target{Endpoint: endpoint}
	if p.set != nil {
		target.SetKind, target.SetName = p.set.KindName(), p.set.GetName()
	}
	// The observer wakes this node as soon as a silent server answers.
	p.Observer.Watch(ctx, p.key, target)
	// No worker waits for a server that may hang, or a few such would take up them all.
	switch {
	case !p.Observer.Tried(p.key):
		return nil, "", errUntried
	case p.Observer.Hung(p.key, endpoint):
		p.queries.Delete(p.key) // its outcome would be stale once the server answers again
		p.retryWithin(5 * time.Second)
		return nil, "the server does not answer: " + servers.CauseTimeout, nil
	}
	s, err := p.queryServer(ctx, endpoint)
	if errors.Is(err, errUntried) {
		return nil, "", err
	} else if err != nil {
		p.retryWithin(5 * time.Second)
		return nil, "the server does not answer: " + servers.Cause(err), nil
	}
	if s.info.Loading() {
		// It refuses some valid directives until it is done.
		p.retryWithin(time.Second)
		return nil, servers.ErrLoading.Error(), nil
	}
	p.status.Role = v1alpha2.RoleReplica
	if s.info.Primary() {
		p.status.Role = v1alpha2.RolePrimary
	}
	return s, "", nil
}

// configureServer applies config and users over the wire, and confirms the certificate.
func (p *pass) configureServer(ctx context.Context) error {
	withheld := p.withholdVolumeDefaults()
	p.manageDirectives()
	if takeover.Is(p.pod) {
		return p.deferSettings(ctx)
	}
	s, silence, err := p.observeServer(ctx)
	if err != nil {
		return err
	}
	if s == nil {
		p.setUnapplied("NoServer", silence)
		return p.noteCertificate(ctx)
	}
	p.server = s
	p.adoptVolumeDefaults(s, withheld)
	stored, _ := p.applied.Load(p.key)
	state, _ := stored.(liveState)
	if state.runID != s.info["run_id"] {
		state = liveState{runID: s.info["run_id"]}
	}
	p.applyConfig(ctx, s, &state)
	p.applyUsers(ctx, s, &state)
	p.confirmCertificate(ctx, s, &state)
	p.applied.Store(p.key, state)
	return p.noteCertificate(ctx)
}

// setUnapplied says why the server has none of its settings confirmed.
func (p *pass) setUnapplied(reason, message string) {
	p.setCondition(v1alpha2.ConditionLiveConfigApplied, false, reason, message)
	p.setCondition(v1alpha2.ConditionACLApplied, false, reason, message)
	if p.node.Spec.TLS != nil {
		p.setCondition(v1alpha2.ConditionCertificateLoaded, false, reason, message)
	}
}

// once runs apply unless the server already has this revision, and sets the condition by its outcome.
func (p *pass) once(condition string, applied *string, revision string, apply func() error) error {
	if *applied != revision {
		if err := apply(); err != nil {
			*applied = ""
			reason := "NoServer"
			if servers.Refused(err) {
				reason = v1alpha2.ReasonRefused
			}
			p.setCondition(condition, false, reason, servers.Cause(err))
			p.retryWithin(5 * time.Second)
			return err
		}
		*applied = revision
	}
	p.setCondition(condition, true, "Applied", "")
	return nil
}

func (p *pass) applyConfig(ctx context.Context, s *server, state *liveState) {
	values := p.liveValues(s)
	err := p.once(v1alpha2.ConditionLiveConfigApplied, &state.config, render.Hash(values), func() error {
		// An import has moved this server's data away, and a write here would be lost.
		if _, managed := values[backup.MinReplicas]; managed {
			if now, err := s.Config(ctx, backup.MinReplicas); err != nil {
				return err
			} else if now == backup.TooManyReplicas {
				values = maps.Clone(values)
				values[backup.MinReplicas] = now
			}
		}
		if err := s.SetConfig(ctx, values); !servers.Refused(err) {
			return err
		}
		// One bad value must not hold back the others.
		var failures []error
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if err := s.SetConfig(ctx, map[string]string{name: values[name]}); err != nil {
				failures = append(failures, fmt.Errorf("spec.config[%q]: %w", name, err))
			}
		}
		return errors.Join(failures...)
	})
	if err == nil {
		p.status.RefusedConfigRevision = ""
	} else if servers.Refused(err) {
		p.status.RefusedConfigRevision = render.Hash(p.rendered.Directives.Live)
	}
}

func (p *pass) applyUsers(ctx context.Context, s *server, state *liveState) {
	if p.acl == nil {
		p.setCondition(v1alpha2.ConditionACLApplied, false, p.obstacle.Reason, p.obstacle.Message)
		return
	}
	if state.acl != "" {
		// Whoever can administer the server can also change its users.
		if digest, err := s.UsersDigest(ctx); (err == nil && digest != state.users) || servers.Refused(err) {
			state.acl = ""
		}
	}
	_ = p.once(v1alpha2.ConditionACLApplied, &state.acl, p.acl.Revision(), func() (err error) {
		users := make([]servers.User, len(p.acl))
		for i, user := range p.acl {
			users[i] = servers.User(user)
		}
		if err = s.ApplyUsers(ctx, users); err == nil {
			state.users, err = s.UsersDigest(ctx)
		}
		return err
	})
	p.status.ACLRevision = state.acl
}
