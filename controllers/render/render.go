// Package render holds the pure builders: from a spec to Kubernetes objects, valkey.conf and the ACL file.
// They assume valid input, and fail only where an old stored spec cannot be rendered safely.
package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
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

// Hash is a short digest of plain data, fit for an annotation.
func Hash(values ...any) string {
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(values); err != nil {
		panic(fmt.Sprintf("hashing a value that is not plain data: %v", err))
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}
