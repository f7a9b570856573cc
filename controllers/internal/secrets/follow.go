package secrets

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;patch

// Follow watches the names of a namespace's Secrets, or of all with "", until ctx ends.
// Unlike an informer it never lists them all, and stores nothing.
func (s *Store) Follow(ctx context.Context, api metadata.Interface, namespace string) {
	resource := api.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace)
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := s.followFromNow(ctx, resource); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "watching Secrets", "namespace", namespace)
		}
	}, 2*time.Second, 0.5, true)
}

func (s *Store) followFromNow(ctx context.Context, resource metadata.ResourceInterface) error {
	now, err := resource.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: resource.Watch})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	// Whatever happened before this point was not seen.
	s.allChanged()
	for event := range watcher.ResultChan() {
		if secret, ok := event.Object.(*metav1.PartialObjectMetadata); ok {
			s.changed(types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name})
		}
	}
	return nil
}
