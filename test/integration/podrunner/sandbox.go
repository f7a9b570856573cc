package podrunner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// backOff is the wait before every restart but the first.
const backOff = 2 * time.Second

// sandbox is one pod's folder, address and process.
type sandbox struct {
	*Runner
	key  types.NamespacedName
	uid  types.UID
	ip   string
	root string
	log  loopback.Log

	projected map[string]string
	installed bool
	// process is nil while the server's container does not run.
	process   *loopback.Process
	container corev1.ContainerStatus
	startAt   time.Time
	probeAt   time.Time
	misses    int32
	killAt    time.Time
	status    corev1.PodStatus
}

func (r *Runner) newSandbox(pod *corev1.Pod) (*sandbox, error) {
	ip, err := loopback.NewAddress()
	server := pod.Spec.Containers[0]
	return &sandbox{
		Runner: r, key: client.ObjectKeyFromObject(pod), uid: pod.UID, ip: ip,
		root: filepath.Join(r.dir, strconv.Itoa(len(r.pods))), projected: map[string]string{},
		container: corev1.ContainerStatus{Name: server.Name, Image: server.Image, State: waiting("ContainerCreating")},
	}, err
}

func waiting(reason string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
}

func (s *sandbox) run(ctx context.Context) {
	for {
		pod := &corev1.Pod{}
		err := s.cache.Get(ctx, s.key, pod, client.UnsafeDisableDeepCopy)
		if apierrors.IsNotFound(err) || (err == nil && pod.UID != s.uid) {
			break
		} else if err == nil {
			err = s.step(ctx, pod)
		}
		if report(ctx, client.IgnoreNotFound(err)); !s.pause(ctx) {
			break
		}
	}
	if s.process != nil {
		s.process.Kill()
	}
	report(ctx, os.RemoveAll(s.root))
}

func (s *sandbox) step(ctx context.Context, pod *corev1.Pod) error {
	s.noteExit()
	if pod.DeletionTimestamp != nil {
		return s.stop(ctx, pod)
	}
	mounted, err := s.project(ctx, pod)
	if s.process == nil && (mounted || s.installed) && time.Now().After(s.startAt) {
		err = errors.Join(err, s.start(ctx, pod))
	}
	s.probe(pod.Spec.Containers[0].ReadinessProbe)
	return errors.Join(err, s.publish(ctx, pod))
}

func (s *sandbox) start(ctx context.Context, pod *corev1.Pod) (err error) {
	if !s.installed {
		// The built agent stands for the operator's image.
		words := pod.Spec.InitContainers[0].Command
		if output, err := exec.CommandContext(ctx, s.agent, words[1], filepath.Join(s.root, words[2])).CombinedOutput(); err != nil {
			return fmt.Errorf("the init container of %s: %w: %s", s.key, err, output)
		}
		s.installed = true
	}
	server := pod.Spec.Containers[0]
	words := slices.Insert(slices.Concat(server.Command, server.Args), 2, "--root="+s.root, "--bind-pod-ip")
	command := exec.Command(filepath.Join(s.root, words[0]), words[1:]...)
	command.Dir, command.Env = s.root, []string{"PATH=" + os.Getenv("PATH")}
	for _, variable := range server.Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "status.podIP" {
			variable.Value = s.ip
		}
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	if s.process, err = loopback.Start(command, &s.log); err != nil {
		return err
	}
	if s.container.LastTerminationState.Terminated != nil {
		s.container.RestartCount++
	}
	s.container.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	return nil
}

func (s *sandbox) noteExit() {
	if s.process == nil || !s.process.Exited() {
		return
	}
	exit := &corev1.ContainerStateTerminated{
		ExitCode: int32(s.process.ExitCode()), Reason: "Completed", StartedAt: s.container.State.Running.StartedAt, FinishedAt: metav1.Now(),
	}
	if output := s.log.String(); exit.ExitCode != 0 {
		exit.Reason, exit.Message = "Error", output[max(0, len(output)-2048):]
	}
	s.process, s.container.Ready, s.probeAt = nil, false, time.Time{}
	s.container.State, s.container.LastTerminationState = corev1.ContainerState{Terminated: exit}, corev1.ContainerState{Terminated: exit}
	if s.container.RestartCount > 0 {
		s.container.State, s.startAt = waiting("CrashLoopBackOff"), time.Now().Add(backOff)
	}
}

// probe asks at every tick until the container is ready, and then at the probe's own period.
func (s *sandbox) probe(probe *corev1.Probe) {
	if s.process == nil || (s.container.Ready && time.Now().Before(s.probeAt)) {
		return
	}
	s.probeAt = time.Now().Add(time.Duration(probe.PeriodSeconds) * time.Second)
	if loopback.Probe(s.ip, probe.HTTPGet.Port.IntValue(), probe.HTTPGet.Path) == nil {
		s.container.Ready, s.misses = true, 0
	} else if s.misses++; s.misses >= probe.FailureThreshold {
		s.container.Ready = false
	}
}

// stop removes the pod only once its processes have gone.
func (s *sandbox) stop(ctx context.Context, pod *corev1.Pod) error {
	switch {
	case s.process == nil:
		return s.api.Delete(ctx, pod.DeepCopy(), client.GracePeriodSeconds(0), client.Preconditions{UID: &s.uid})
	case s.killAt.IsZero():
		s.killAt = time.Now().Add(time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second)
		s.process.Terminate()
	case time.Now().After(s.killAt):
		s.process.Kill()
	}
	return nil
}
