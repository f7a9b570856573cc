//go:build e2e

package takeover_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

// lastRole finds the letter with which a server marks its role in the log, at the moment when it is told to stop.
var lastRole = regexp.MustCompile(`(?m)^\d+:([MS]) .*User requested shutdown`)

// history sees every change to a namespace's pods, so that it misses nothing between two looks.
type history struct {
	mu sync.Mutex
	// pods holds the last state of every pod that has existed, and gone the ones that no longer do.
	pods map[types.UID]*corev1.Pod
	gone map[types.UID]bool
	// originals are the nodes that upstream made.
	originals map[string]bool
	// stoppedAs is the role in which each of upstream's pods was stopped, by node: M or S.
	stoppedAs map[string]string
	// disturbed names what happened to one of upstream's pods before it was deleted.
	disturbed map[string]bool
	// mostOut is the most original nodes of one shard that had no ready pod at one time.
	mostOut   int
	lastOldAt time.Time
}

func old(pod *corev1.Pod) bool { return len(pod.Spec.InitContainers) == 0 }

func nodeOf(pod *corev1.Pod) string { return pod.Labels[render.LabelInstance] }

func ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// record starts from upstream's running pods.
func record(namespace, configMap string, originals []corev1.Pod) *history {
	GinkgoHelper()
	h := &history{
		pods: map[types.UID]*corev1.Pod{}, gone: map[types.UID]bool{},
		originals: map[string]bool{}, stoppedAs: map[string]string{}, disturbed: map[string]bool{},
	}
	watching, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	for i, pod := range originals {
		h.pods[pod.UID], h.originals[nodeOf(&pod)] = &originals[i], true
	}
	for _, pod := range originals {
		log := must(clientset.CoreV1().Pods(namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: "server", Follow: true}).Stream(watching))
		go h.readLog(nodeOf(&pod), log)
	}
	factory := informers.NewSharedInformerFactoryWithOptions(clientset, 0, informers.WithNamespace(namespace))
	must(factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { h.see(object, false) },
		UpdateFunc: func(_, object any) { h.see(object, false) },
		DeleteFunc: func(object any) { h.see(object, true) },
	}))
	must(factory.Core().V1().ConfigMaps().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, object any) { h.seeConfig(object, namespace, configMap) },
		DeleteFunc: func(object any) { h.seeConfig(object, namespace, configMap) },
	}))
	factory.Start(watching.Done())
	Expect(factory.WaitForCacheSync(watching.Done())).To(HaveEach(BeTrue()))
	return h
}

func (h *history) readLog(node string, log io.ReadCloser) {
	defer func() { _ = log.Close() }()
	text, _ := io.ReadAll(log) // a log that breaks off lacks the line, which fails the check
	h.mu.Lock()
	defer h.mu.Unlock()
	if match := lastRole.FindSubmatch(text); match != nil {
		h.stoppedAs[node] = string(match[1])
	}
}

func (h *history) see(object any, deleted bool) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	pod, _ := object.(*corev1.Pod)
	h.mu.Lock()
	defer h.mu.Unlock()
	if before := h.pods[pod.UID]; before != nil && old(pod) && pod.DeletionTimestamp == nil {
		if ready(before) && !ready(pod) {
			h.disturbed[pod.Name+" failed its readiness probe"] = true
		}
		if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
			h.disturbed[pod.Name+" restarted a container"] = true
		}
	}
	h.pods[pod.UID], h.gone[pod.UID] = pod, deleted
	if deleted && old(pod) {
		h.lastOldAt = time.Now()
	}

	out := map[string]bool{}
	for uid, other := range h.pods {
		if node := nodeOf(other); h.originals[node] && other.Labels[v1alpha2.LabelShardIndex] == pod.Labels[v1alpha2.LabelShardIndex] {
			wasOut, seen := out[node]
			out[node] = (wasOut || !seen) && (h.gone[uid] || other.DeletionTimestamp != nil || !ready(other))
		}
	}
	maps.DeleteFunc(out, func(_ string, isOut bool) bool { return !isOut })
	h.mostOut = max(h.mostOut, len(out))
}

// seeConfig asks the API server, since two watches keep no order between them.
func (h *history) seeConfig(object any, namespace, name string) {
	if config, ok := object.(*corev1.ConfigMap); !ok || config.Name != name {
		return
	}
	pods, err := podsIn(namespace)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.disturbed[err.Error()] = true
	}
	for _, pod := range pods {
		if old(&pod) {
			h.disturbed[fmt.Sprintf("ConfigMap %s was changed or deleted under %s", name, pod.Name)] = true
		}
	}
}

// summary is what the history shows so far.
type summary struct {
	// Successors counts each original node's pods after the first.
	Successors map[string]int
	StoppedAs  map[string]string
	Disturbed  []string
	MostOut    int
	// OldLeft and New count the pods of upstream's that exist, and all that this operator has made.
	OldLeft, New int
	LastOldAt    time.Time
}

func (h *history) summary() summary {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := summary{
		Successors: map[string]int{}, StoppedAs: maps.Clone(h.stoppedAs), Disturbed: slices.Sorted(maps.Keys(h.disturbed)),
		MostOut: h.mostOut, LastOldAt: h.lastOldAt,
	}
	for node := range h.originals {
		s.Successors[node] = -1
	}
	for uid, pod := range h.pods {
		if h.originals[nodeOf(pod)] {
			s.Successors[nodeOf(pod)]++
		}
		if !old(pod) {
			s.New++
		} else if !h.gone[uid] {
			s.OldLeft++
		}
	}
	return s
}
