package takeover

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

// ReasonWouldLoseData is the reason of a pod that is left running, since it holds the only copy and its successor would not find it.
const ReasonWouldLoseData = "RestartWouldLoseData"

// discardData is the only value of the restart annotation that gives such a pod up. Any other may have been set with no loss in mind.
const discardData = "discard-data"

// Consent is the annotation that gives such a pod up, as a message shows it.
const Consent = v1alpha2.AnnotationRestart + "=" + discardData

// LossOnRestart says why the successor of a node's inherited pod would start without its data. It is empty if
// the data would survive, if the pod is not inherited or is going anyway, or if a person has given it up.
func LossOnRestart(ctx context.Context, writer *owned.Writer, node *v1alpha2.ValkeyNode, pod *corev1.Pod) (string, error) {
	// A set's annotation reaches its members among their pod annotations.
	givenUp := node.Annotations[v1alpha2.AnnotationRestart] == discardData || node.Spec.PodAnnotations[v1alpha2.AnnotationRestart] == discardData
	switch {
	case !Is(pod) || pod.DeletionTimestamp != nil || podstate.NeverStarted(pod) || givenUp:
		return "", nil
	case node.Spec.Persistence == nil:
		return "it has no volume", nil
	}
	// The spec may have changed since. Nobody writes the file that the pod booted from any more.
	var file string
	if mounted := volumeAt(pod, agent.ConfigDir).ConfigMap; mounted != nil {
		found, err := writer.Find(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: mounted.Name}})
		if err != nil {
			return "", err
		}
		config, exists := found.(*corev1.ConfigMap)
		if !exists {
			return "its ConfigMap " + mounted.Name + " is gone, so nothing shows whether it saves", nil
		}
		file = config.Data[agent.ConfigFile]
	}
	server := serverOf(pod)
	return LossAtStop(file, slices.Concat(server.Command, server.Args)), nil
}

// LossAtStop says why a server with this config file and command line would not leave its data
// where an agent looks for it; empty if it would. The agent that would see to a save is not there.
func LossAtStop(file string, command []string) string {
	names := []struct{ directive, wanted string }{
		{"dbfilename", "dump.rdb"}, {"appenddirname", "appendonlydir"}, {"cluster-config-file", "nodes.conf"},
	}
	values := map[string]string{"dir": agent.DataDir, "save": "3600 1"}
	for _, name := range names {
		values[name.directive] = name.wanted
	}
	// The server, too, reads its options as further lines of the file.
	_, options, _ := strings.Cut(strings.Join(command, " "), " --")
	for line := range strings.Lines(file + "\n" + strings.ReplaceAll(options, " --", "\n")) {
		if words := strings.Fields(line); len(words) > 0 {
			values[strings.ToLower(words[0])] = strings.Trim(strings.Join(words[1:], " "), `"'`)
		}
	}

	for _, name := range names {
		if place := resolve(resolve(agent.DataDir, values["dir"]), values[name.directive]); place != path.Join(agent.DataDir, name.wanted) {
			return fmt.Sprintf("it keeps its %s at %s", name.wanted, place)
		}
	}
	flags := strings.Fields(strings.ToLower(values["shutdown-on-sigterm"]))
	saves := slices.Contains(flags, "save") || (values["save"] != "" && !slices.Contains(flags, "nosave"))
	if !saves && !strings.EqualFold(values["appendonly"], "yes") {
		return "it has no append-only file and does not save when it stops"
	}
	return ""
}

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}
