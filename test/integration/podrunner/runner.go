// Package podrunner runs the operator's pods as real processes on loopback addresses, since envtest has no kubelet.
//
// It does the work of the StatefulSet controller, the kubelet and the garbage collector, for one-replica
// StatefulSets. Only the agent's two containers run: sidecars get no status, and claims are never mounted.
package podrunner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// nodeName binds every pod. The API server deletes an unbound one with no grace period.
const nodeName = "podrunner"

// Runner runs the pods of one API server.
type Runner struct {
	api   client.Client
	cache cache.Cache
	dir   string
	agent string
	tick  time.Duration

	cancel  context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	pods []*sandbox
}

// Start builds the agent and starts a Runner, which acts as an administrator. It runs until Stop; ctx bounds only the start.
func Start(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) (*Runner, error) {
	return StartAtPace(ctx, config, scheme, 100*time.Millisecond)
}

// StartAtPace is Start with a given time between two looks at each pod. Hundreds of pods need a kubelet's second.
func StartAtPace(ctx context.Context, config *rest.Config, scheme *runtime.Scheme, tick time.Duration) (*Runner, error) {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &Runner{cancel: cancel, tick: tick}
	if err := r.prepare(ctx, config, scheme); err != nil {
		return nil, errors.Join(err, r.Stop())
	}
	r.running.Go(func() { report(running, r.cache.Start(running)) })
	if !r.cache.WaitForCacheSync(ctx) {
		return nil, errors.Join(errors.New("the pod runner's cache did not start"), r.Stop())
	}
	for _, loop := range []func(context.Context) error{r.scaleSets, r.admitPods, r.collectGarbage} {
		r.running.Go(func() {
			for r.pause(running) {
				report(running, loop(running))
			}
		})
	}
	return r, nil
}

func (r *Runner) prepare(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) (err error) {
	if r.dir, err = loopback.ShortTempDir(); err != nil {
		return err
	}
	if r.agent, err = loopback.BuildAgent(ctx, r.dir); err != nil {
		return err
	}
	if r.api, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	r.cache, err = cache.New(config, cache.Options{Scheme: scheme, DefaultTransform: cache.TransformStripManagedFields()})
	return err
}

// Stop kills every process and removes the files.
func (r *Runner) Stop() error {
	r.cancel()
	r.running.Wait()
	return os.RemoveAll(r.dir)
}

// Logs is the output of every pod that a namespace has had.
func (r *Runner) Logs(namespace string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var text strings.Builder
	for _, s := range r.pods {
		if s.key.Namespace == namespace {
			fmt.Fprintf(&text, "--- %s at %s\n%s", s.key.Name, s.ip, &s.log)
		}
	}
	return text.String()
}

// scaleSets goes through the API server, so that admission judges each pod.
func (r *Runner) scaleSets(ctx context.Context) error {
	var sets appsv1.StatefulSetList
	if err := r.cache.List(ctx, &sets, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var failures []error
	for i := range sets.Items {
		set, pod := &sets.Items[i], &corev1.Pod{}
		err := r.cache.Get(ctx, types.NamespacedName{Namespace: set.Namespace, Name: set.Name + "-0"}, pod, client.UnsafeDisableDeepCopy)
		switch wanted := *set.Spec.Replicas > 0; {
		case wanted && apierrors.IsNotFound(err):
			err = r.createPod(ctx, client.ObjectKeyFromObject(set))
		case !wanted && err == nil && pod.DeletionTimestamp == nil:
			err = r.api.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID})
		}
		failures = append(failures, client.IgnoreNotFound(err))
	}
	return errors.Join(failures...)
}

func (r *Runner) createPod(ctx context.Context, key types.NamespacedName) error {
	set := &appsv1.StatefulSet{}
	if err := r.api.Get(ctx, key, set); err != nil || set.DeletionTimestamp != nil || *set.Spec.Replicas == 0 {
		return client.IgnoreNotFound(err)
	}
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = set.Namespace, set.Name+"-0", nodeName
	pod.Spec.Subdomain = set.Spec.ServiceName
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	refusal := client.IgnoreAlreadyExists(r.api.Create(ctx, pod))
	if !apierrors.IsForbidden(refusal) && !apierrors.IsInvalid(refusal) {
		return refusal
	}
	return client.IgnoreAlreadyExists(r.api.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: set.Namespace, Name: fmt.Sprintf("%s.%d", set.UID, set.Generation)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: set.Namespace, Name: set.Name, UID: set.UID},
		Type:           corev1.EventTypeWarning, Reason: "FailedCreate", Message: refusal.Error(), LastTimestamp: metav1.Now(),
	}))
}

// admitPods gives each new pod an address and a goroutine.
func (r *Runner) admitPods(ctx context.Context) error {
	var pods corev1.PodList
	if err := r.cache.List(ctx, &pods, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range pods.Items {
		pod := &pods.Items[i]
		if pod.Spec.NodeName != nodeName || slices.ContainsFunc(r.pods, func(s *sandbox) bool { return s.uid == pod.UID }) {
			continue
		}
		s, err := r.newSandbox(pod)
		if err != nil {
			return err
		}
		r.pods = append(r.pods, s)
		r.running.Go(func() { s.run(ctx) })
	}
	return nil
}

func (r *Runner) pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(r.tick):
		return true
	}
}

// report logs a failure. The next tick tries again.
func report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		log.Log.WithName("podrunner").Info("A step failed", "cause", err.Error())
	}
}
