package render

import (
	"fmt"
)

// StalledError means that only a change of the spec can help, so retrying is pointless.
type StalledError struct {
	Field   string
	Problem string
}

func (e *StalledError) Error() string { return e.Field + ": " + e.Problem }

func stalled(field, format string, args ...any) error {
	return &StalledError{Field: field, Problem: fmt.Sprintf(format, args...)}
}
