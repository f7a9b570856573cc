package v1alpha2

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The directives that decide how long a stopping server needs.
const (
	DirectiveFailoverTimeout = "cluster-manual-failover-timeout"
	DirectiveShutdownTimeout = "shutdown-timeout"
)

// The terms of the grace period rule.
const (
	DefaultFailoverTimeoutMillis int64 = 5000
	FailoverMarginSeconds        int64 = 10
	ShutdownMarginSeconds        int64 = 5
	DefaultGracePeriodSeconds    int64 = 30
)

// StopTimers are the server's timers that a grace period has to cover.
// +kubebuilder:object:generate=false
type StopTimers struct {
	// FailoverMillis is cluster-manual-failover-timeout, or its default.
	FailoverMillis int64
	// ShutdownSeconds is shutdown-timeout, or nil where config does not set it.
	ShutdownSeconds *int64
}

// ParseTimeout reads a timer as the server does: plain digits, from minimum to 2147483647.
func ParseTimeout(value ConfigValue, minimum int64) (int64, bool) {
	text, ok := value.Text()
	if !ok || !wholeNumber.MatchString(text) || text == "-0" {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && n >= minimum && n <= math.MaxInt32
}

// StopTimers reads the timers, passing over values that the server would not parse.
// Where spellings of one name differ by case, the last in sort order wins, as in the rendered file.
func (c Config) StopTimers() StopTimers {
	timers := StopTimers{FailoverMillis: DefaultFailoverTimeoutMillis}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		switch strings.ToLower(name) {
		case DirectiveFailoverTimeout:
			if n, ok := ParseTimeout(c[name], 1); ok {
				timers.FailoverMillis = n
			}
		case DirectiveShutdownTimeout:
			if n, ok := ParseTimeout(c[name], 0); ok {
				timers.ShutdownSeconds = &n
			}
		}
	}
	return timers
}

// FailoverNeed is the grace period, in seconds, that a hand-over needs.
func (t StopTimers) FailoverNeed() int64 {
	return (t.FailoverMillis+999)/1000 + FailoverMarginSeconds
}

// ShutdownNeed is the grace period, in seconds, that shutdown-timeout needs; 0 where it is not set.
func (t StopTimers) ShutdownNeed() int64 {
	if t.ShutdownSeconds == nil {
		return 0
	}
	return *t.ShutdownSeconds + ShutdownMarginSeconds
}

// Need is the shortest grace period, in seconds, that covers both timers.
func (t StopTimers) Need() int64 {
	return max(t.FailoverNeed(), t.ShutdownNeed())
}

// GracePeriodSeconds is the pod's grace period: the explicit one as written, else max(30, the need).
func (s *ServerSpec) GracePeriodSeconds() int64 {
	if s.TerminationGracePeriodSeconds != nil {
		return *s.TerminationGracePeriodSeconds
	}
	return max(DefaultGracePeriodSeconds, s.Config.StopTimers().Need())
}
