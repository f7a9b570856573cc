package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Hash is a short digest of plain data, fit for an annotation.
func Hash(values ...any) string {
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(values); err != nil {
		panic(fmt.Sprintf("hashing a value that is not plain data: %v", err))
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}
