package v1alpha2

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// Config maps valkey.conf directives to their values.
type Config map[string]ConfigValue

// ConfigValue is a string, a whole number or a boolean, kept as it was written.
// It decodes any JSON, because one bad stored value must not break every list.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XPreserveUnknownFields
type ConfigValue struct {
	// Raw is the value's JSON.
	Raw []byte `json:"-"`
}

var wholeNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)$`)

// ConfigString returns the value that holds text.
func ConfigString(text string) ConfigValue {
	raw, _ := json.Marshal(text) // encoding a string cannot fail
	return ConfigValue{Raw: raw}
}

// Text returns the value as the server reads it, with booleans as yes or no.
// It reports false for anything but a string, a whole number or a boolean.
func (v ConfigValue) Text() (string, bool) {
	switch raw := string(v.Raw); {
	case raw == "true":
		return "yes", true
	case raw == "false":
		return "no", true
	case wholeNumber.MatchString(raw):
		return raw, true
	case bytes.HasPrefix(v.Raw, []byte(`"`)):
		var text string
		err := json.Unmarshal(v.Raw, &text)
		return text, err == nil
	}
	return "", false
}

// MarshalJSON returns the value as it was written.
func (v ConfigValue) MarshalJSON() ([]byte, error) {
	if len(v.Raw) == 0 {
		return []byte("null"), nil
	}
	return v.Raw, nil
}

// UnmarshalJSON keeps data, whatever it holds.
func (v *ConfigValue) UnmarshalJSON(data []byte) error {
	v.Raw = bytes.Clone(bytes.TrimSpace(data))
	return nil
}
