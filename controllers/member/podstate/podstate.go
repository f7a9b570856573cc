// Package podstate reads what Kubernetes knows about a node's pod.
package podstate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

// NodeName is the name of the node that a pod or a claim belongs to; empty if it is none's.
func NodeName(object metav1.Object) string {
	if labels := object.GetLabels(); labels[render.LabelComponent] == render.ComponentNode {
		return labels[render.LabelInstance]
	}
	return ""
}

// Current picks a node's pod from those that carry its labels; nil if there is none. It also reports
// whether another may still be running, since a Deployment replaces a deleted pod without waiting.
func Current(pods []corev1.Pod) (current *corev1.Pod, lingering bool) {
	var live []*corev1.Pod
	for i := range pods {
		if !Ended(&pods[i]) {
			live = append(live, &pods[i])
		}
	}
	if len(live) == 0 {
		return nil, false
	}
	going := func(pod *corev1.Pod) int {
		if pod.DeletionTimestamp != nil {
			return 1
		}
		return 0
	}
	return slices.MinFunc(live, func(a, b *corev1.Pod) int {
		return cmp.Or(going(a)-going(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}), len(live) > 1
}

// Ended reports a pod whose containers have all stopped for good.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// Revision is the revision that the pod was made from; empty for no pod, or one that another operator made.
func Revision(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	if Resizing(pod) {
		return "resizing" // it is between two revisions, and so must match none
	}
	return pod.Annotations[v1alpha2.AnnotationRevision]
}

// Ready reports whether the pod is ready and staying.
func Ready(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// ServerDown reports whether the server is known not to run. A kubelet that has gone
// silent leaves its last report in place, which proves nothing.
func ServerDown(pod *corev1.Pod) bool {
	return pod == nil || (server(pod).State.Running == nil && !Abandoned(pod))
}

// NeverStarted reports whether no server has ever run in the pod.
func NeverStarted(pod *corev1.Pod) bool {
	if pod == nil {
		return true
	}
	status := server(pod)
	return ServerDown(pod) && status.State.Terminated == nil && status.LastTerminationState.Terminated == nil && status.RestartCount == 0
}

// NeverServed reports whether the server has been unready all the pod's life.
func NeverServed(pod *corev1.Pod) bool {
	if NeverStarted(pod) || pod.Status.StartTime == nil {
		return true
	}
	// The kubelet first reports a pod as not ready when it takes the pod on.
	ready := condition(pod, corev1.PodReady)
	return !server(pod).Ready && ready.Status != corev1.ConditionTrue && ready.LastTransitionTime.Sub(pod.Status.StartTime.Time) <= time.Second
}

// OOMKilled reports a server whose last exit was the kernel's doing, and when that was.
func OOMKilled(pod *corev1.Pod) (at string, killed bool) {
	if pod == nil {
		return "", false
	}
	exit := cmp.Or(server(pod).State.Terminated, server(pod).LastTerminationState.Terminated, &corev1.ContainerStateTerminated{})
	return exit.FinishedAt.UTC().Format(time.RFC3339), exit.Reason == "OOMKilled"
}

// RollAdvisable reports a pod that an earlier release of this operator made.
func RollAdvisable(pod *corev1.Pod) bool {
	return Revision(pod) != "" && !render.HasDefaults(pod.Annotations)
}

// OnlySidecarFails reports a staying pod whose server is ready, and in which another container has failed.
func OnlySidecarFails(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && server(pod).Ready &&
		slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return !status.Ready })
}

// Abandoned reports a pod that is being evicted from a Kubernetes node that no longer reports.
func Abandoned(pod *corev1.Pod) bool {
	return pod.Status.PodIP != "" && condition(pod, corev1.DisruptionTarget).Reason == "DeletionByTaintManager"
}

// Cause is a status reason with its message. Its zero value is no cause.
type Cause struct {
	Reason  string
	Message string
}

// OfClaim names the storage class where an unbound claim may be what keeps a pod from being scheduled. claim may be nil.
func (c Cause) OfClaim(claim *corev1.PersistentVolumeClaim) Cause {
	if c.Reason != v1alpha2.ReasonUnschedulable || claim == nil || claim.Spec.VolumeName != "" {
		return c
	}
	if !strings.Contains(strings.ToLower(c.Message), "volume") {
		return c // some classes bind only once the pod is scheduled
	}
	class := "names no storage class, and there is no default one; set persistence.storageClassName"
	if name := ptr.Deref(claim.Spec.StorageClassName, ""); name != "" {
		class = fmt.Sprintf("has no volume of the storage class %q yet; check that the class exists", name)
	}
	return Cause{c.Reason, fmt.Sprintf("claim %s %s: %s", claim.Name, class, c.Message)}
}

// Problem is why the pod will not come up without a person's help; zero if nothing is known.
func Problem(pod *corev1.Pod) Cause {
	if pod == nil || pod.DeletionTimestamp != nil {
		return Cause{}
	}
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Reason == corev1.PodReasonUnschedulable {
		return Cause{v1alpha2.ReasonUnschedulable, scheduled.Message}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{})
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return Cause{v1alpha2.ReasonImagePullFailed, fmt.Sprintf("container %s cannot pull %s: %s", status.Name, status.Image, waiting.Message)}
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return Cause{v1alpha2.ReasonContainerInvalid, fmt.Sprintf("container %s cannot start: %s", status.Name, waiting.Message)}
		}
		// Between two back-offs the container shows as terminated.
		exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if exit != nil && (waiting.Reason == "CrashLoopBackOff" || (status.State.Terminated != nil && exit.ExitCode != 0 && status.RestartCount > 0)) {
			return Cause{v1alpha2.ReasonCrashLoop, fmt.Sprintf("container %s keeps exiting (%s, code %d)%s", status.Name, exit.Reason, exit.ExitCode, lastWords(exit.Message))}
		}
	}
	return Cause{}
}

// lastWords is the end of a container's output. The server echoes a line that it refuses,
// so of that line only the directive's name is kept, and of an ACL error nothing.
func lastWords(output string) string {
	var lines []string
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if echoed, ok := strings.CutPrefix(line, ">>> '"); ok {
			line, _, _ = strings.Cut(echoed, " ")
		} else if strings.Contains(line, "users.acl") {
			line = "the ACL file was refused; see the pod's log"
		}
		if line != "" && !strings.Contains(line, "valkey-server: exit status") {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf(": %.400s", strings.Join(lines[max(0, len(lines)-2):], ": "))
}

func server(pod *corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == render.ServerContainer {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}
