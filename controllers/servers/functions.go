package servers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// Libraries reads the code of the server's function libraries, by name.
func (c *Conn) Libraries(ctx context.Context) (map[string]string, error) {
	entries, err := c.do(ctx, "FUNCTION", "LIST", "WITHCODE").ToArray()
	if err != nil {
		return nil, fmt.Errorf("FUNCTION LIST: %w", err)
	}
	libraries := map[string]string{}
	for _, entry := range entries {
		fields, err := entry.AsMap()
		nameField, codeField := fields["library_name"], fields["library_code"]
		name, nameErr := nameField.ToString()
		code, codeErr := codeField.ToString()
		if err := cmp.Or(err, nameErr, codeErr); err != nil {
			return nil, fmt.Errorf("FUNCTION LIST: %w", err)
		}
		libraries[name] = code
	}
	return libraries, nil
}

// LoadLibraries gives the server those of the libraries that it lacks. With replace, they also take the place of nameConflicts.
func (c *Conn) LoadLibraries(ctx context.Context, libraries map[string]string, replace bool) error {
	if len(libraries) == 0 {
		return nil
	}
	present, err := c.Libraries(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		if code, has := present[name]; has && (!replace || code == libraries[name]) {
			continue
		}
		if err := c.run(ctx, "FUNCTION", "LOAD", "REPLACE", libraries[name]); err != nil {
			return fmt.Errorf("library %s: %w", name, err)
		}
	}
	return nil
}
