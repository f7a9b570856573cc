// Package live reads and writes the operator's objects in a running cluster.
//
// It asks for each resource by its path, with no RESTMapper: that is quick enough for shell completion,
// and is not misled by a cache from before an upgrade.
package live

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

const pageSize = 500

// ErrNotServed says that the cluster lacks a resource, or that version of it.
var ErrNotServed = errors.New("this cluster does not serve " + v1alpha2.GroupVersion.String() +
	"; install the operator, and run kubectl valkey preflight first if upstream's is there")

// Client talks to one API server.
type Client struct {
	// Kubernetes reaches the built-in kinds.
	Kubernetes kubernetes.Interface

	dynamic dynamic.Interface
	config  *rest.Config
}

// NewClient makes no request.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// Callers bound their own concurrency. Under the default of 5 a second, requests to agents would time out in the queue.
	config.QPS = -1
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{config: config}
	if c.Kubernetes, err = kubernetes.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	c.dynamic, err = dynamic.NewForConfigAndClient(config, transport)
	return c, err
}

// Resource is the v1alpha2 resource of one of the operator's kinds.
func Resource(kind string) schema.GroupVersionResource {
	return v1alpha2.GroupVersion.WithResource(strings.ToLower(kind) + "s")
}

// List reads every page of a resource. An empty namespace means all of them.
func (c *Client) List(ctx context.Context, resource schema.GroupVersionResource, namespace, selector string) ([]unstructured.Unstructured, error) {
	var items []unstructured.Unstructured
	options := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
	for {
		page, err := c.dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && c.lacks(ctx, resource) {
			return nil, ErrNotServed
		} else if err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return items, nil
		}
	}
}

// Sets lists the objects of both owning kinds. If one kind cannot be read, it returns the other beside the error.
func (c *Client) Sets(ctx context.Context, namespace string) ([]v1alpha2.NodeSet, error) {
	var sets []v1alpha2.NodeSet
	var failures []error
	served := false
	for _, kind := range setKinds {
		items, err := c.List(ctx, Resource(kind), namespace, "")
		if errors.Is(err, ErrNotServed) {
			continue
		}
		served = true
		// An unreachable server fails both lists, and is reported once.
		if apierrors.IsForbidden(err) || len(failures) == 0 && err != nil {
			failures = append(failures, err)
		}
		for i := range items {
			if set, err := decodeSet(&items[i]); err != nil {
				failures = append(failures, err)
			} else {
				sets = append(sets, set)
			}
		}
	}
	if !served {
		return nil, ErrNotServed
	}
	slices.SortStableFunc(sets, func(a, b v1alpha2.NodeSet) int {
		return slices.Compare([]string{a.GetNamespace(), a.GetName()}, []string{b.GetNamespace(), b.GetName()})
	})
	return sets, errors.Join(failures...)
}

// Find reads the object that a reference names.
func (c *Client) Find(ctx context.Context, namespace string, ref Reference) (v1alpha2.NodeSet, error) {
	kinds := setKinds
	if ref.Kind != "" {
		kinds = []string{ref.Kind}
	}
	var found []v1alpha2.NodeSet
	var failure error
	served := false
	for _, kind := range kinds {
		set, err := c.get(ctx, kind, namespace, ref.Name)
		switch {
		case err == nil:
			found = append(found, set)
		case apierrors.IsForbidden(err):
			// A user may have rights to one kind only.
			if !c.lacks(ctx, Resource(kind)) {
				failure = errors.Join(failure, err)
			}
		case !apierrors.IsNotFound(err):
			return nil, err
		case namesAnObject(err):
			served = true
		}
	}
	switch {
	case len(found) > 1:
		return nil, fmt.Errorf("%q is the name of both kinds; write %s or %s", ref.Name, Name(found[0]), Name(found[1]))
	case len(found) == 1:
		return found[0], nil
	case failure != nil:
		return nil, failure
	case !served && ref.Kind == v1alpha2.KindValkey:
		return nil, errors.New("this cluster does not serve the kind Valkey; upgrade the operator and its CRDs")
	case !served:
		return nil, ErrNotServed
	}
	return nil, NotFoundError{fmt.Errorf("namespace %q has no %s called %q; kubectl valkey status -A shows what exists", namespace, strings.Join(kinds, " or "), ref.Name)}
}

// NotFoundError says that no object has a name.
type NotFoundError struct{ error }

// ErrDeleted says that an object is gone, even if another now has its name.
var ErrDeleted = errors.New("it was deleted")

// Reread returns the present state of an object.
func (c *Client) Reread(ctx context.Context, set v1alpha2.NodeSet) (v1alpha2.NodeSet, error) {
	now, err := c.get(ctx, set.KindName(), set.GetNamespace(), set.GetName())
	if apierrors.IsNotFound(err) || err == nil && now.GetUID() != set.GetUID() {
		return nil, ErrDeleted
	}
	return now, err
}

// Selector matches an object's ValkeyNodes and pods.
func Selector(set v1alpha2.NodeSet) string { return render.SetLabel(set) + "=" + set.GetName() }

// Nodes lists the ValkeyNodes that have an object's label.
func (c *Client) Nodes(ctx context.Context, set v1alpha2.NodeSet) ([]v1alpha2.ValkeyNode, error) {
	return listAs[v1alpha2.ValkeyNode](ctx, c, v1alpha2.KindValkeyNode, set.GetNamespace(), Selector(set))
}

func listAs[T any](ctx context.Context, c *Client, kind, namespace, selector string) ([]T, error) {
	items, err := c.List(ctx, Resource(kind), namespace, selector)
	objects := make([]T, len(items))
	for i := range items {
		if err := decode(&items[i], &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, err
}

func (c *Client) get(ctx context.Context, kind, namespace, name string) (v1alpha2.NodeSet, error) {
	object, err := c.dynamic.Resource(Resource(kind)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return decodeSet(object)
}

// lacks asks discovery, which every user may read. Rights are checked before a path is, so a refusal does not show that a resource exists.
func (c *Client) lacks(ctx context.Context, resource schema.GroupVersionResource) bool {
	var served metav1.APIResourceList
	err := c.Kubernetes.Discovery().RESTClient().Get().AbsPath("apis", resource.Group, resource.Version).Do(ctx).Into(&served)
	return apierrors.IsNotFound(err) ||
		err == nil && !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
}

// namesAnObject tells a missing object from a path that nothing serves. Both are 404.
func namesAnObject(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && !apierrors.IsUnexpectedServerError(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

func decodeSet(object *unstructured.Unstructured) (v1alpha2.NodeSet, error) {
	var set v1alpha2.NodeSet = &v1alpha2.ValkeyCluster{}
	if object.GetKind() == v1alpha2.KindValkey {
		set = &v1alpha2.Valkey{}
	}
	return set, decode(object, set)
}

func decode(object *unstructured.Unstructured, into any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into); err != nil {
		return fmt.Errorf("%s %s/%s cannot be read (kubectl valkey preflight names the field): %w", object.GetKind(), object.GetNamespace(), object.GetName(), err)
	}
	return nil
}

// Unreachable reports whether a request failed before the API server could judge it, as the next one would.
func Unreachable(err error) bool {
	_, noAnswer := errors.AsType[*url.Error](err)
	return noAnswer || apierrors.IsUnauthorized(err)
}
