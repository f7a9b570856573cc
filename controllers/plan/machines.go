package plan

import (
	"slices"
	"strings"
)

// TaintCommand tells Kubernetes that machines are off. It then deletes their pods, which proves those dead.
func TaintCommand(machines ...string) string {
	return "kubectl taint node " + strings.Join(machines, " ") + " node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"
}

// HowToProveDead is what a person can do about the members of the shard that may still be running.
func (s *Shard) HowToProveDead() string {
	var machines []string
	for _, m := range s.Members {
		if m.Pod.Lingering {
			return "if the machine of its earlier pod is off, delete that pod with --force"
		}
		if !m.Accounted() && !slices.Contains(machines, m.Pod.Machine) {
			machines = append(machines, m.Pod.Machine)
		}
	}
	return "once you have made sure that " + strings.Join(machines, " and ") + " stopped, run: " + TaintCommand(machines...)
}
