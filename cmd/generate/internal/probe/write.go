// Package probe questions real Valkey servers, and writes the data of package catalog.
package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"valkey.io/valkey-operator/api/catalog"
)

// Write probes each binary, and writes one file per minor release into the folder out.
func Write(out string, binaries []string) error {
	if len(binaries) == 0 {
		return errors.New("name at least one valkey-server binary: generate catalog [-out DIR] SERVER_BINARY")
	}
	if _, err := os.Stat(out); err != nil {
		return fmt.Errorf("run at the top of the repository, or set -out: %w", err)
	}
	files := map[string][]byte{}
	for _, binary := range binaries {
		release, err := probe(binary)
		if err != nil {
			return fmt.Errorf("%s: %w", binary, err)
		}
		path := filepath.Join(out, release.String()+".json")
		if files[path] != nil {
			return fmt.Errorf("%s: release %s is given twice; name one binary per minor release", binary, release)
		}
		if files[path], err = encode(release); err != nil {
			return err
		}
	}
	for path, text := range files {
		if err := os.WriteFile(path, text, 0o644); err != nil { //nolint:gosec // Source files are public.
			return err
		}
	}
	return nil
}

// encode writes one entry per line, so that a diff between releases reads well.
func encode(release *catalog.Release) ([]byte, error) {
	var text bytes.Buffer
	fmt.Fprintf(&text, "{\n  \"major\": %d,\n  \"minor\": %d,\n  \"probedVersion\": %q,\n  \"databaseACL\": %t",
		release.Major, release.Minor, release.ProbedVersion, release.DatabaseACL)
	err := errors.Join(
		encodeList(&text, "directives", release.Directives),
		encodeList(&text, "retired", release.Retired),
		encodeList(&text, "commands", release.Commands),
		encodeList(&text, "categories", release.Categories),
	)
	text.WriteString("\n}\n")
	return text.Bytes(), err
}

func encodeList[T any](text *bytes.Buffer, key string, items []T) error {
	fmt.Fprintf(text, ",\n  %q: [", key)
	separator := ""
	for _, item := range items {
		line, err := json.Marshal(item)
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "%s\n    %s", separator, line)
		separator = ","
	}
	text.WriteString("\n  ]")
	return nil
}
