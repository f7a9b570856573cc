package probe

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"valkey.io/valkey-operator/api/catalog"
)

// defaultNotes names the defaults that depend on the machine, which probing one machine cannot show.
var defaultNotes = map[string]string{
	"dir":            "The folder in which the server starts.",
	"locale-collate": "Empty means the locale of the server's environment.",
	"maxclients":     "Under a low limit on open files the server boots with less, and CONFIG SET refuses the default.",
}

// otherValues holds a value that differs from the default in every part, for grammars of their own.
var otherValues = map[string]string{
	"bind":                              "127.0.0.1",
	"client-output-buffer-limit":        "normal 3gb 2gb 1 replica 3gb 2gb 1 pubsub 3gb 2gb 1",
	"cluster-announce-client-ipv4":      "127.0.0.1",
	"cluster-announce-client-ipv6":      "::1",
	"latency-tracking-info-percentiles": "1 2 3 4",
	"oom-score-adj-values":              "1 2 3",
	"rdma-bind":                         "127.0.0.1",
	"save":                              "1000 2000 3000 4000",
}

// needsSupport holds directives that take no other value without certificates, hardware or a build option.
var needsSupport = []string{"activedefrag", "rdma-port", "tls-cluster", "tls-port", "tls-replication"}

// defaults reads each value from a server that was not given that directive.
func (p *prober) defaults(names []string) (map[string]string, error) {
	if strings.Contains(output(p.server.dir), "maxclients has been reduced") {
		return nil, errors.New("the limit on open files hides the default of maxclients; raise it with ulimit -n")
	}
	values, err := p.server.configGet(names...)
	if err != nil {
		return nil, err
	}
	values["dir"] = "."
	for name, start := range map[string]func() (*server, error){
		"bind":       func() (*server, error) { return p.start(noPort) },
		"unixsocket": p.startOnLoopback,
	} {
		other, err := start()
		if err != nil {
			return nil, err
		}
		value, err := other.configGet(name)
		other.stop()
		if err != nil {
			return nil, err
		}
		values[name] = value[name]
	}
	return values, nil
}

// checkDefault moves a mutable directive off its default, and proves that CONFIG SET brings it back.
func (p *prober) checkDefault(directive *catalog.Directive) error {
	if !directive.Mutable {
		return nil
	}
	target := p.server
	if directive.Name == "bind" {
		// With a port, the default would listen on every interface.
		var err error
		if target, err = p.start(noPort); err != nil {
			return err
		}
		defer target.stop()
	}
	moved, err := target.moveOffDefault(directive)
	if err != nil {
		return err
	}
	complaint, err := target.configSet(directive.Name, directive.Default)
	switch {
	case err != nil:
		return err
	case strings.Contains(complaint, "building support"):
		directive.Mutable = false // This build refuses every value.
		return nil
	case !moved && !slices.Contains(needsSupport, directive.Name):
		return errors.New("found no value other than the default; add one to otherValues")
	}
	now, err := target.configGet(directive.Name)
	if err == nil && (complaint != "" || now[directive.Name] != directive.Default) {
		return fmt.Errorf("setting the default %q leaves %q. %s", directive.Default, now[directive.Name], complaint)
	}
	return err
}

func (s *server) moveOffDefault(directive *catalog.Directive) (moved bool, err error) {
	for _, value := range candidates(directive) {
		if _, err := s.configSet(directive.Name, value); err != nil {
			return false, err
		}
		now, err := s.configGet(directive.Name)
		if err != nil {
			return false, err
		}
		if now[directive.Name] != directive.Default {
			return true, nil
		}
	}
	return false, nil
}

func candidates(directive *catalog.Directive) []string {
	if value, found := otherValues[directive.Name]; found {
		return []string{value}
	}
	if number, err := strconv.ParseInt(directive.Default, 10, 64); err == nil && directive.Range != nil {
		// Large enough that a timeout or a memory limit does not cut off the prober.
		const roomy = "1000000000"
		if number == 0 {
			return []string{roomy, "1"}
		}
		return []string{strconv.FormatInt(number-1, 10), strconv.FormatInt(number+1, 10)}
	}
	switch {
	case directive.Type == catalog.TypeBool:
		return []string{"yes", "no"}
	case directive.Values != nil:
		return directive.Values
	default:
		return []string{"C"} // Text that is also a locale and a host name.
	}
}
