// Package owned writes the objects that a resource owns, and its status. It undoes hand edits,
// additions too, and sends nothing while nothing differs.
package owned

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"valkey.io/valkey-operator/controllers/render"
)

// ClashError means that a name that the owner needs is taken by someone else's object.
type ClashError struct {
	Kind   string
	Name   string
	Holder string
}

func (e *ClashError) Error() string {
	return fmt.Sprintf("%s %s exists and belongs to %s; remove it or use another name", e.Kind, e.Name, e.Holder)
}

// Writer writes on behalf of one controller.
type Writer struct {
	// Client reads from the cache, and API from the API server.
	Client client.Client
	API    client.Reader

	// statusVersions maps an owner's key to the resource version of its last status write.
	statusVersions sync.Map
	// settled holds, for each owner and object, a hash of what was asked for and what the API server
	// made of it. The two differ by defaults, so they cannot simply be compared.
	settled sync.Map
}

// Get returns the cached object with the same kind and name as like; nil if there is none.
func (w *Writer) Get(ctx context.Context, like client.Object) (client.Object, error) {
	return read(ctx, w.Client, like)
}

// Find is Get, but asks the API server before it says that there is none. The cache
// may lag, and it loses sight of an object whose labels were removed.
func (w *Writer) Find(ctx context.Context, like client.Object) (client.Object, error) {
	if live, err := w.Get(ctx, like); live != nil || err != nil {
		return live, err
	}
	return read(ctx, w.API, like)
}

// Ensure makes an object of a cached kind equal to desired.
func (w *Writer) Ensure(ctx context.Context, owner, desired client.Object) error {
	live, err := w.Find(ctx, desired)
	if err != nil {
		return err
	}
	return w.Write(ctx, owner, live, desired)
}

// Keep is Ensure for an object that is wanted, and Remove for one that is not.
func (w *Writer) Keep(ctx context.Context, owner, desired client.Object, wanted bool) error {
	if wanted {
		return w.Ensure(ctx, owner, desired)
	}
	live, err := w.Get(ctx, desired)
	if err != nil {
		return err
	}
	return w.Remove(ctx, owner, live)
}

// Write makes live, which is nil if it does not exist, equal to desired.
func (w *Writer) Write(ctx context.Context, owner, live, desired client.Object) error {
	_, err := w.WriteFor(ctx, WithOwner, owner, live, desired)
	return err
}

// Lifetime says what becomes of an object when its owner is deleted.
type Lifetime int

// An object goes with its owner, or has no owner reference and stays.
const (
	WithOwner Lifetime = iota
	BeyondOwner
)

// WriteFor is Write for an object with the given lifetime. It reports whether it changed the object.
func (w *Writer) WriteFor(ctx context.Context, lifetime Lifetime, owner, live, desired client.Object) (changed bool, err error) {
	if live == nil {
		return true, w.create(ctx, lifetime, owner, desired)
	}
	if err := CheckOwner(owner, live); err != nil {
		return false, err
	}
	if metav1.IsControlledBy(live, owner) == (lifetime == WithOwner) && w.isSettled(owner, live, desired) {
		return false, nil
	}
	next := copyOf(live)
	setContent(next, copyOf(desired))
	next.SetLabels(labels.Merge(live.GetLabels(), desired.GetLabels()))
	setAnnotations(next, desired)
	if err := w.tie(lifetime, owner, next); err != nil {
		return false, err
	}
	if fingerprint(next) != fingerprint(live) {
		if err := w.Client.Update(ctx, next); err != nil {
			return false, fmt.Errorf("updating %s %s: %w", kindOf(desired), desired.GetName(), err)
		}
	}
	w.settle(owner, next, desired)
	return next.GetResourceVersion() != live.GetResourceVersion(), nil
}

func (w *Writer) tie(lifetime Lifetime, owner, object client.Object) error {
	if lifetime == WithOwner {
		return controllerutil.SetControllerReference(owner, object, w.Client.Scheme())
	}
	if !metav1.IsControlledBy(object, owner) {
		return nil
	}
	return controllerutil.RemoveControllerReference(owner, object, w.Client.Scheme())
}

func (w *Writer) create(ctx context.Context, lifetime Lifetime, owner, desired client.Object) error {
	next := copyOf(desired)
	if err := w.tie(lifetime, owner, next); err != nil {
		return err
	}
	if err := w.Client.Create(ctx, next); err != nil {
		return fmt.Errorf("creating %s %s: %w", kindOf(desired), desired.GetName(), err)
	}
	w.settle(owner, next, desired)
	return nil
}

// Remove deletes live if the owner controls it. live may be nil.
func (w *Writer) Remove(ctx context.Context, owner, live client.Object) error {
	if live == nil || !metav1.IsControlledBy(live, owner) || live.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(w.Client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// Mark sets an annotation of the owner to "true", unless the owner has changed since it was read.
func (w *Writer) Mark(ctx context.Context, owner client.Object, annotation string) error {
	marked := copyOf(owner)
	marked.SetAnnotations(labels.Merge(marked.GetAnnotations(), labels.Set{annotation: "true"}))
	if err := w.Client.Patch(ctx, marked, client.MergeFromWithOptions(owner, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	owner.SetAnnotations(marked.GetAnnotations())
	owner.SetResourceVersion(marked.GetResourceVersion())
	return nil
}

// Forget drops what is remembered for a deleted owner.
func (w *Writer) Forget(owner types.NamespacedName) {
	w.settled.Delete(owner)
	w.statusVersions.Delete(owner)
}

// CheckOwner returns a ClashError unless the owner controls live, or live is the operator's and has lost its owner.
func CheckOwner(owner, live client.Object) error {
	clash := &ClashError{Kind: kindOf(live), Name: live.GetName(), Holder: "someone else"}
	switch controller := metav1.GetControllerOf(live); {
	case controller == nil && live.GetLabels()[render.LabelManagedBy] == render.ManagedBy:
		return nil
	case controller == nil:
		return clash
	case controller.UID == owner.GetUID():
		return nil
	case controller.Kind == kindOf(owner) && controller.Name == owner.GetName():
		// Garbage collection is about to take it, so this only needs a retry.
		return apierrors.NewAlreadyExists(schema.GroupResource{Resource: clash.Kind}, clash.Name)
	default:
		clash.Holder = controller.Kind + " " + controller.Name
		return clash
	}
}

// Raced reports an error that comes from acting on a stale read, and is gone on the next pass.
func Raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func (w *Writer) isSettled(owner, live, desired client.Object) bool {
	hash, _ := w.settledOf(owner).Load(kindOf(live) + "/" + live.GetName())
	return hash == render.Hash(fingerprint(live), fingerprint(desired))
}

func (w *Writer) settle(owner, live, desired client.Object) {
	w.settledOf(owner).Store(kindOf(live)+"/"+live.GetName(), render.Hash(fingerprint(live), fingerprint(desired)))
}

func (w *Writer) settledOf(owner client.Object) *sync.Map {
	hashes, _ := w.settled.LoadOrStore(client.ObjectKeyFromObject(owner), &sync.Map{})
	return hashes.(*sync.Map)
}

func fingerprint(object client.Object) string {
	return render.Hash(object.GetLabels(), managedAnnotations(object), object.GetOwnerReferences(), contentField(object).Interface())
}

func read(ctx context.Context, reader client.Reader, like client.Object) (client.Object, error) {
	live, _ := reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
	if err := reader.Get(ctx, client.ObjectKeyFromObject(like), live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

func copyOf(object client.Object) client.Object { return object.DeepCopyObject().(client.Object) }

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }
