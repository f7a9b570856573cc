package catalog

// Directive is one setting of the server. The words that only a file may hold
// (include, loadmodule, rename-command, user) and retired names are not directives.
type Directive struct {
	// Name is the canonical name, in lower case.
	Name string `json:"name"`
	// Aliases are other names for the same setting.
	Aliases []string `json:"aliases,omitempty"`
	// Default is the compiled-in value. For a Mutable directive, CONFIG SET with it restores the default.
	Default string `json:"default"`
	// DefaultNote says how the default depends on the machine, where it does.
	DefaultNote string `json:"defaultNote,omitempty"`
	// Mutable tells whether CONFIG SET can change the directive at run time.
	Mutable bool `json:"mutable"`
	// Protected directives would be mutable only under enable-protected-configs, so they are not Mutable.
	Protected bool `json:"protected,omitempty"`
	// Hidden directives answer to their exact name but are missing from CONFIG GET *.
	Hidden bool `json:"hidden,omitempty"`
	// Type is the grammar of the value.
	Type Type `json:"type"`
	// Range bounds the numeric types, and is nil for the others.
	Range *Range `json:"range,omitempty"`
	// Values are the choices of TypeEnum, TypeFlags and TypeLetters, in the server's order.
	Values []string `json:"values,omitempty"`
}

// Range holds the least and the greatest number that the server parses for a directive.
// It may still refuse to apply one in between, such as a port that is in use.
type Range struct {
	Min int64  `json:"min"`
	Max uint64 `json:"max"`
}

// Type is the grammar of a directive's value.
type Type string

const (
	// TypeBool is "yes" or "no", in any case.
	TypeBool Type = "bool"
	// TypeInteger is a decimal number with no unit.
	TypeInteger Type = "integer"
	// TypeOctal is an octal number.
	TypeOctal Type = "octal"
	// TypeMemory is a size as ParseMemory reads it, or a negative number where the Range allows one.
	TypeMemory Type = "memory"
	// TypeMemoryOrPercent is a size as ParseMemory reads it, or a share from "0%" to "100%".
	TypeMemoryOrPercent Type = "memoryOrPercent"
	// TypeEnum is one of Values, in any case.
	TypeEnum Type = "enum"
	// TypeFlags is one or more of Values, separated by spaces. Some may exclude each other.
	TypeFlags Type = "flags"
	// TypeLetters is any run of the single letters in Values; case matters.
	TypeLetters Type = "letters"
	// TypeString is one piece of text. The server may still check it, above all when it applies it.
	TypeString Type = "string"
	// TypeSpecial has a grammar or a check of its own that probing does not reveal.
	TypeSpecial Type = "special"
)
