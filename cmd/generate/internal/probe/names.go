package probe

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"valkey.io/valkey-operator/api/catalog"
)

// names returns every name that the server answers to. No command lists the hidden
// ones, so it asks the server about each word in its binary that could be one.
func (p *prober) names(listed map[string]string) ([]string, error) {
	found := map[string]string{}
	for batch := range slices.Chunk(words(p.program), 1000) {
		values, err := p.server.configGet(batch...)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, values)
	}
	for name := range listed {
		if _, ok := found[name]; !ok {
			return nil, fmt.Errorf("the file lacks the name %q, so hidden names would be missed; "+
				"give the server's own binary, not a wrapper", name)
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// words returns every tail of a C string that could be a directive's name.
// Tails count because a linker stores one string as the end of another.
func words(program []byte) []string {
	const longest = 80
	tails := sets.New[string]()
	for text := range bytes.SplitSeq(program, []byte{0}) {
		for i := len(text) - 1; i >= max(0, len(text)-longest); i-- {
			c := text[i]
			if 'a' <= c && c <= 'z' {
				tails.Insert(string(text[i:]))
			} else if c != '-' && c != '_' && (c < '0' || c > '9') {
				break
			}
		}
	}
	return tails.UnsortedList()
}

var hyphenated = regexp.MustCompile(`^[a-z]+(-[a-z]+)+$`)

// retired finds the names that are no directive and that a file may hold all the same.
// Each candidate costs a process, so it tries only whole C strings that look like a name.
func (p *prober) retired(release *catalog.Release) error {
	tried := sets.New(release.DirectiveNames()...)
	for text := range bytes.SplitSeq(p.program, []byte{0}) {
		if !hyphenated.Match(text) || tried.Has(string(text)) {
			continue
		}
		name := string(text)
		tried.Insert(name)
		complaint, err := p.parseLine(name + " 0")
		if err != nil {
			return err
		}
		if complaint == "" {
			release.Retired = append(release.Retired, name)
		}
	}
	slices.Sort(release.Retired)
	return nil
}

// canonicalName relies on CONFIG REWRITE, which replaces an alias in the file by the canonical name.
func (p *prober) canonicalName(name string) (string, error) {
	if canonical, err := p.server.rewrite(name); canonical != "" || err != nil {
		return canonical, err
	}
	// The rewrite drops a directive that is unset, so ask a server on which it is set.
	// The listener is there for replicaof, which makes the server dial its value.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer func() { _ = listener.Close() }()
	for _, value := range []string{"0", "127.0.0.1", "::1", strings.Replace(listener.Addr().String(), ":", " ", 1)} {
		if canonical, err := p.rewriteWith(name, value); canonical != "" || err != nil {
			return canonical, err
		}
	}
	// No server boots with it, as with a feature that this build lacks.
	return name, nil
}

func (l lab) rewriteWith(name, value string) (string, error) {
	l.password = value // The directive may be requirepass.
	other, err := l.start(noPort, name+" "+value)
	if errors.Is(err, errExited) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer other.stop()
	return other.rewrite(name)
}

// rewrite returns the name that CONFIG REWRITE puts in place of the given one, if any.
func (s *server) rewrite(name string) (string, error) {
	if err := writeConfig(s.dir, name+" 0", "# end"); err != nil {
		return "", err
	}
	if err := s.do("CONFIG", "REWRITE").Error(); err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(s.dir, configFile))
	if fields := strings.Fields(string(text)); len(fields) > 0 && fields[0] != "#" {
		return fields[0], err
	}
	return "", err
}
