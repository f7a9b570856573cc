package pod

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// What Linux allows with 4 KiB pages and an 8 MiB stack. The API server checks none of it.
const (
	// maxExecString is MAX_ARG_STRLEN, less the closing NUL.
	maxExecString = 128<<10 - 1
	// maxExecBytes is half of ARG_MAX, since the image, envFrom and valueFrom add what nobody knows yet.
	maxExecBytes = 1 << 20
	// execOverhead is a string's closing NUL and its pointer, which count towards ARG_MAX.
	execOverhead = 9
	maxFilePath  = 4095
	maxFileName  = 255
	// lengthCeiling keeps a length from overflowing, since references to references multiply.
	lengthCeiling = 1 << 30
)

// variableReference is what the kubelet replaces: $(NAME), and $$ for a plain $.
var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// process measures what the kernel gets when a container starts.
type process struct {
	container *workload.Container
	faults    *fault.List
	// lengths are those of the variables so far. One whose value is elsewhere counts as empty.
	lengths map[string]int64
}

// UnstartableProcesses finds what the kernel refuses. No value is shown, since any may be a password.
func UnstartableProcesses(w *workload.Workload, faults *fault.List) {
	for i := range w.Containers {
		c := &w.Containers[i]
		start := process{container: c, faults: faults, lengths: map[string]int64{}}
		total := start.environment(w.Pod.Annotations) + start.words(".command", c.Command, start.expanded) + start.words(".args", c.Args, start.expanded)
		if total > maxExecBytes {
			start.tooLong(".env", total, maxExecBytes, "together with command and args")
		}
		start.handlers()
		start.paths()
	}
}

// expanded is the length of text once its references are replaced. The text itself could fill the memory, so it is never built.
func (s *process) expanded(text string) int64 {
	length := int64(len(text))
	for _, found := range variableReference.FindAllString(text, -1) {
		if found == "$$" {
			length--
		} else if known, defined := s.lengths[found[len("$("):len(found)-1]]; defined {
			length += known - int64(len(found))
		}
	}
	return min(length, lengthCeiling)
}

func (s *process) environment(annotations map[string]string) (total int64) {
	for i, variable := range s.container.Env {
		length := s.expanded(variable.Value)
		if field := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}).FieldRef; field != nil {
			if key, isAnnotation := strings.CutPrefix(field.FieldPath, "metadata.annotations['"); isAnnotation {
				length = int64(len(annotations[strings.TrimSuffix(key, "']")]))
			}
		}
		s.lengths[variable.Name] = length
		total += s.word(fault.Item(".env", i), variable.Value, int64(len(variable.Name+"="))+length)
	}
	return total
}

func (s *process) words(path string, words []string, length func(string) int64) (total int64) {
	for i, word := range words {
		total += s.word(fault.Item(path, i), word, length(word))
	}
	return total
}

// word checks one string, and returns the room that it takes. One that is too long takes none, so that it is reported once.
func (s *process) word(path, text string, length int64) int64 {
	if strings.Contains(text, "\x00") {
		s.faults.Add(s.container.Locate(path), nil, "has a NUL character, which no process can be given; remove it, or encode the value")
	}
	if length > maxExecString {
		s.tooLong(path, length, maxExecString, "in one string")
		return 0
	}
	return length + execOverhead
}

func (s *process) tooLong(path string, length, most int64, where string) {
	s.faults.Append(fault.Fault{Path: s.container.Locate(path), Excess: length - most, Detail: fmt.Sprintf(
		"comes to %d bytes %s, and a process may get at most %d; shorten it, or put the data in a file of the image", length, where, most)})
}

// handlers checks the commands of probes and hooks. The kubelet replaces references only in a probe's.
func (s *process) handlers() {
	c := s.container
	for i, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe != nil && probe.Exec != nil {
			s.words([]string{".livenessProbe", ".readinessProbe", ".startupProbe"}[i]+".exec.command", probe.Exec.Command, s.expanded)
		}
	}
	hooks := ptr.Deref(c.Lifecycle, corev1.Lifecycle{})
	for i, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
		if hook != nil && hook.Exec != nil {
			s.words([]string{".lifecycle.postStart", ".lifecycle.preStop"}[i]+".exec.command", hook.Exec.Command, func(text string) int64 { return int64(len(text)) })
		}
	}
}

// paths checks what the runtime must create or enter.
func (s *process) paths() {
	check := func(field, path string) {
		impossible := len(path) > maxFilePath || strings.Contains(path, "\x00")
		for name := range strings.SplitSeq(path, "/") {
			impossible = impossible || len(name) > maxFileName
		}
		if impossible {
			s.faults.Add(s.container.Locate(field), path,
				"no file can have this path; use at most %d bytes, with at most %d between slashes and no NUL character", maxFilePath, maxFileName)
		}
	}
	check(".workingDir", s.container.WorkingDir)
	check(".terminationMessagePath", s.container.TerminationMessagePath)
	for i, mount := range s.container.VolumeMounts {
		check(fault.Item(".volumeMounts", i)+".mountPath", mount.MountPath)
		check(fault.Item(".volumeMounts", i)+".subPath", mount.SubPath)
	}
}
