// Command reference writes docs/api.md. Run it from the repository's root, after the CRDs are generated.
//
// The Go types give the page its sections, and the CRDs give each field's text, default and bounds.
package main

import (
	"flag"
	"fmt"
	"os"
)

func main() {
	output := flag.String("output", "docs/api.md", "file that the reference is written to")
	flag.Parse()
	text, err := generate()
	if err == nil {
		err = os.WriteFile(*output, []byte(text), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate the API reference:", err)
		os.Exit(1)
	}
}
