package certs

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type selfManaged struct{ *managed }

// NewSelfManaged issues, renews and injects certificates with no outside help.
// Any number of replicas may run it: each write is conditional on what was read, and the loser reads again.
// The client must read from the API server, not from a cache.
func NewSelfManaged(c client.WithWatch, opts Options) Source {
	return &selfManaged{newManaged(c, opts)}
}

func (m *selfManaged) secretName() string { return m.opts.Service + "-self-managed" }

// Run implements Source.
func (m *selfManaged) Run(ctx context.Context) {
	m.keepInSync(ctx, m.secretName(), m.sync)
}

func (m *selfManaged) sync(ctx context.Context, callers []caller) error {
	secret := &corev1.Secret{}
	err := m.client.Get(ctx, client.ObjectKey{Namespace: m.opts.Namespace, Name: m.secretName()}, secret)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read Secret %s: %w", m.secretName(), err)
	}
	now := time.Now()
	state := decodeAuthority(secret.Data, now)
	if err := state.advance(m.opts, now); err != nil {
		return err
	}
	if err := m.store(ctx, secret, &state); err != nil {
		return err
	}
	injectErr := m.inject(ctx, callers, &state, now)
	// If the Secret was lost, its CA is new and unannounced: keep to the old certificate through the overlap.
	if m.lapsed(now) || state.publishedFor(m.opts.Overlap, now) || m.sameIssuer(state.serving) {
		m.serve(ctx, &state.serving.Certificate)
	}
	if injectErr != nil || !state.publishedAt.IsZero() {
		return injectErr
	}
	state.publishedAt = time.Now()
	return m.store(ctx, secret, &state)
}

func (m *selfManaged) sameIssuer(pair *keyPair) bool {
	return bytes.Equal(m.current.Load().Leaf.AuthorityKeyId, pair.Leaf.AuthorityKeyId)
}

func (m *selfManaged) store(ctx context.Context, secret *corev1.Secret, state *authority) error {
	data := state.encode()
	if maps.EqualFunc(secret.Data, data, bytes.Equal) {
		return nil
	}
	secret.Data = data
	var err error
	if secret.ResourceVersion == "" {
		secret.Namespace, secret.Name, secret.Labels = m.opts.Namespace, m.secretName(), m.opts.labels()
		secret.Type = corev1.SecretTypeTLS
		err = m.client.Create(ctx, secret, fieldOwner)
	} else {
		err = m.client.Update(ctx, secret, fieldOwner)
	}
	if err != nil {
		return fmt.Errorf("write Secret %s: %w", m.secretName(), err)
	}
	return nil
}

func (m *selfManaged) inject(ctx context.Context, callers []caller, state *authority, now time.Time) error {
	// CAs that the Secret does not know stay until every replica has had time to leave them.
	keepOthers := !state.publishedFor(3*m.opts.Overlap, now)
	return m.edit(ctx, callers, func(c caller) {
		// Left from cert-manager mode, this would make its injector overwrite the bundle.
		delete(c.object.GetAnnotations(), cmapi.WantInjectAnnotation)
		for _, caBundle := range c.bundles {
			want := state.trusted
			if keepOthers {
				want = want.with(parseBundle(*caBundle).unexpired(now)...)
			}
			*caBundle = want.encode()
		}
	})
}
