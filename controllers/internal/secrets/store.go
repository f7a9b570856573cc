// Package secrets reads the Secrets that specs name, and wakes their readers when they change.
// It keeps only those, so that the number of other Secrets costs no memory.
package secrets

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/controllers/internal/wake"
)

// Store holds the Secrets in use. Follow must run for it to notice changes.
type Store struct {
	// API reads from the API server, not from a cache.
	API client.Reader

	mu      sync.Mutex
	entries map[types.NamespacedName]*entry
}

type entry struct {
	readers map[Reader]struct{}
	// secret is the last one seen. It outlives the Secret, and missing is then true.
	secret  *corev1.Secret
	missing bool
	// The entry is current when no change has been seen since the last read began.
	changes, readAt int
}

// Reader reads Secrets for one object, in that object's namespace.
type Reader struct {
	store  *Store
	source *wake.Source
	object types.NamespacedName
}

// For returns the reader of an object that the given source reconciles.
func (s *Store) For(source *wake.Source, object types.NamespacedName) Reader {
	return Reader{store: s, source: source, object: object}
}

// Get returns a Secret, which the caller must not change; nil if it does not exist.
func (r Reader) Get(ctx context.Context, name string) (*corev1.Secret, error) {
	secret, missing, err := r.read(ctx, name)
	if missing {
		return nil, err
	}
	return secret, err
}

func (r Reader) read(ctx context.Context, name string) (last *corev1.Secret, missing bool, err error) {
	s, key := r.store, types.NamespacedName{Namespace: r.object.Namespace, Name: name}
	s.mu.Lock()
	if s.entries == nil {
		s.entries = map[types.NamespacedName]*entry{}
	}
	if s.entries[key] == nil {
		s.entries[key] = &entry{readers: map[Reader]struct{}{}, changes: 1}
	}
	e := s.entries[key]
	e.readers[r] = struct{}{}
	seen := *e
	s.mu.Unlock()
	if seen.readAt == seen.changes {
		return seen.secret, seen.missing, nil
	}

	secret := &corev1.Secret{}
	err = s.API.Get(ctx, key, secret)
	if missing = apierrors.IsNotFound(err); missing {
		secret = seen.secret
	} else if err != nil {
		return nil, false, fmt.Errorf("reading Secret %s: %w", name, err)
	} else {
		secret.ManagedFields = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if seen.changes >= e.readAt {
		e.secret, e.missing, e.readAt = secret, missing, seen.changes
	}
	return secret, missing, nil
}

// Changed makes the next Get read anew, after the caller's own write.
func (r Reader) Changed(name string) {
	r.store.changed(types.NamespacedName{Namespace: r.object.Namespace, Name: name})
}

// Release drops the Secrets that only this reader used.
func (r Reader) Release() {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, e := range s.entries {
		if delete(e.readers, r); len(e.readers) == 0 {
			delete(s.entries, key)
		}
	}
}

func (s *Store) changed(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.entries[key]; ok {
		e.invalidate()
	}
}

func (s *Store) allChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		e.invalidate()
	}
}

func (e *entry) invalidate() {
	e.changes++
	for reader := range e.readers {
		reader.source.Wake(reader.object)
	}
}
