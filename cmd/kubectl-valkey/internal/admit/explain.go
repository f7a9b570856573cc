package admit

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

var (
	// The schema validator repeats the path in its details.
	repeatedPath = regexp.MustCompile(`^.* in body `)
	// Errors about a choice of schemas or a number's range name their field only in the text.
	namedInDetail = regexp.MustCompile(`^"(.+)" must validate |with format \S+ in (\S+)$|\(default format\) in (\S+)$`)
)

// schemaError reports one of the API server's errors, with the fix where its text has none.
func (r *review) schemaError(err *field.Error) {
	if r.full() {
		return
	}
	shown := *err
	shown.Detail = repeatedPath.ReplaceAllString(err.Detail, "")
	if match := namedInDetail.FindStringSubmatch(err.Detail); match != nil {
		shown.Field = match[1] + match[2] + match[3]
	}
	at := r.locate(shown.Field)
	holdsValue := at.rest == "" && len(at.path) > 0
	// One bad value can fail several checks.
	if holdsValue && slices.ContainsFunc(r.malformed, func(path manifest.Path) bool { return slices.Equal(path, at.path) }) {
		return
	}
	message := shown.ErrorBody()
	switch {
	case err.Type == field.ErrorTypeRequired:
		message += "; set this field"
	case err.Type == field.ErrorTypeDuplicate && len(r.faulted) > 0 && strings.HasSuffix(message, "{}"):
		return // items that lack their key, which is reported
	case err.Type == field.ErrorTypeDuplicate:
		r.addAt(at.path, SeverityError, RuleSchema, shown.Field, message+"; remove one of the two, or merge them")
		return
	case strings.HasPrefix(shown.Field, "metadata."):
		r.addAt(r.entryWith(at.path, err.BadValue), SeverityError, RuleSchema, shown.Field, message)
		return
	case holdsValue && r.mistyped(at.path) != "":
		message = r.typeMessage(at.path, r.mistyped(at.path))
	case strings.Contains(err.Detail, "must be of type int"):
		shown.BadValue, shown.Detail = at.path.In(map[string]any(r.source.Content)), "the number is out of range; use a smaller one"
		message = shown.ErrorBody()
	case strings.Contains(err.Detail, "[KMGTPE]i"):
		shown.Detail = "must be a Kubernetes quantity; write it like 512Mi, 2Gi or 250m"
		message = shown.ErrorBody()
	}
	r.addAt(at.path, SeverityError, RuleSchema, shown.Field, message)
	r.faulted = append(r.faulted, at)
	if holdsValue {
		r.malformed = append(r.malformed, at.path)
	}
}

// entryWith narrows an error about labels or annotations to the entry that has the bad key or value.
func (r *review) entryWith(path manifest.Path, bad any) manifest.Path {
	members, _ := path.In(map[string]any(r.source.Content)).(map[string]any)
	text, _ := bad.(string)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if text != "" && (key == text || members[key] == any(text)) {
			return slices.Concat(path, manifest.Keys(key))
		}
	}
	return path
}

// The types of a schema, in the words of a message.
const (
	typeText     = "a string"
	typeInteger  = "a whole number"
	typeFraction = "a number with a fraction"
	typeBoolean  = "a boolean"
	typeList     = "a list"
	typeMapping  = "a mapping"
	typeEither   = "a whole number or a string"
)

var schemaTypes = map[string]string{"string": typeText, "integer": typeInteger, "boolean": typeBoolean, "array": typeList, "object": typeMapping}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return typeText
	case int64:
		return typeInteger
	case float64:
		return typeFraction
	case bool:
		return typeBoolean
	case []any:
		return typeList
	case map[string]any:
		return typeMapping
	}
	return "empty"
}

// mistyped returns the type that the schema wants at path, if the manifest has another.
func (r *review) mistyped(path manifest.Path) string {
	schema := schemaAt(r.resource.schema, path)
	if schema == nil {
		return ""
	}
	wanted, found := schemaTypes[schema.Type], typeOf(path.In(map[string]any(r.source.Content)))
	if schema.XIntOrString && found != typeText && found != typeInteger {
		return typeEither
	}
	if wanted == found {
		return ""
	}
	return wanted
}

// mayHoldPassword matches the fields whose text stays out of CI logs.
var mayHoldPassword = regexp.MustCompile(`\.(env|args|command)\[|\.permissions$`)

// typeMessage explains a value of the wrong type by how it was written.
func (r *review) typeMessage(path manifest.Path, wanted string) string {
	value := path.In(map[string]any(r.source.Content))
	entry, _ := r.source.Node().Find(path)
	written := entry.Value.Resolved()
	message := fmt.Sprintf("must be %s, but is %s", wanted, typeOf(value))
	_, notNumber := strconv.ParseInt(written.Text, 0, 64)
	switch {
	case value == nil:
		return message + "; give it a value, or remove it"
	case wanted == typeText && written.Plain && mayHoldPassword.MatchString(path.String()):
		return message + "; write it in quotes"
	case (wanted == typeText || wanted == typeEither) && written.Plain:
		return fmt.Sprintf("%s; write it in quotes: %q", message, written.Text)
	case wanted == typeInteger && !written.Plain && notNumber == nil,
		wanted == typeBoolean && (written.Text == "true" || written.Text == "false"):
		return message + "; remove the quotes"
	case wanted == typeInteger:
		return message + "; write digits only"
	case wanted == typeBoolean:
		return message + "; write true or false"
	case wanted == typeList:
		return message + `; begin each item with "- ", or write [a, b]`
	case wanted == typeMapping:
		return message + "; write key: value pairs, indented under it"
	}
	return message + "; write one value, in quotes if it holds a colon or a bracket"
}

// misreading explains a refused value that is not what the user typed, such as 0700 or off.
func (r *review) misreading(fault validation.Fault) string {
	at := r.locate(fault.Path)
	entry, _ := r.source.Node().Find(at.path)
	written, value := entry.Value.Resolved(), at.path.In(map[string]any(r.source.Content))
	// A fault with no value may be about a password.
	if kind := typeOf(value); fault.Value == nil || at.rest != "" || kind != typeInteger && kind != typeBoolean || fmt.Sprint(value) == written.Text {
		return ""
	}
	return fmt.Sprintf(" (without quotes, YAML reads %s as %v)", written.Text, value)
}

// malformedMetadata reports and removes each value that ObjectMeta cannot hold. The API server names only the first.
func (r *review) malformedMetadata(object conversion.Object) {
	report := func(field, message string, keys ...string) {
		path := manifest.Keys(keys...)
		r.addAt(path, SeverityError, RuleSchema, field, message)
		r.faulted, r.malformed = append(r.faulted, location{path: path}), append(r.malformed, path)
		removeAt(object, path)
	}
	mistyped := func(field, wanted string, keys ...string) {
		report(field, r.typeMessage(manifest.Keys(keys...), wanted), keys...)
	}
	metadata, isMapping := object["metadata"].(map[string]any)
	if !isMapping && object["metadata"] != nil {
		mistyped("metadata", typeMapping, "metadata")
	}
	for name, value := range metadata {
		_, _, err := objectmeta.GetObjectMeta(map[string]any{"metadata": map[string]any{name: value}}, false)
		members, isMapping := value.(map[string]any)
		switch {
		case err == nil:
		case name == "name" || name == "namespace" || name == "generateName" || name == "resourceVersion":
			mistyped("metadata."+name, typeText, "metadata", name)
		case name != "labels" && name != "annotations":
			report("metadata."+name, err.Error()+"; correct or remove it", "metadata", name)
		case !isMapping:
			mistyped("metadata."+name, typeMapping, "metadata", name)
		default:
			for key, member := range members {
				if typeOf(member) != typeText && !r.full() {
					mistyped(fmt.Sprintf("metadata.%s[%s]", name, key), typeText, "metadata", name, key)
				}
			}
		}
	}
}
