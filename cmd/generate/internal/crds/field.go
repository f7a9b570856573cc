package crds

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// scalars are the structs that are written as one value.
var scalars = map[reflect.Type]string{
	reflect.TypeFor[resource.Quantity]():    "quantity",
	reflect.TypeFor[metav1.Time]():          "time",
	reflect.TypeFor[metav1.Duration]():      "duration",
	reflect.TypeFor[intstr.IntOrString]():   "integer or string",
	reflect.TypeFor[v1alpha2.ConfigValue](): "string, integer or boolean",
}

// typeName names a field's type, and notes one of ours that needs a section.
func (p *page) typeName(goType reflect.Type, property schema) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return p.typeName(goType.Elem(), property)
	case reflect.Slice:
		return "list of " + p.typeName(goType.Elem(), *property.Items.Schema)
	case reflect.Map:
		return "map of " + p.typeName(goType.Elem(), *property.AdditionalProperties.Schema)
	case reflect.Struct:
		if name, ok := scalars[goType]; ok {
			return name
		}
		if goType.PkgPath() != kinds[0].PkgPath() {
			return "*Kubernetes* " + goType.Name()
		}
		if _, seen := p.nested[goType.Name()]; !seen {
			p.nested[goType.Name()] = nestedType{goType, property}
		}
		return link(goType.Name())
	default:
		return property.Type
	}
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

var definingVerb = regexp.MustCompile(`^(?:is|are) ((?:the|a|an|each|how|what|when|why|true|false) .*)`)

// describe takes the Go name off the start of a doc comment.
func describe(field reflect.StructField, comment string) string {
	rest, named := strings.CutPrefix(oneLine(comment), field.Name+" ")
	if !named {
		return rest
	}
	if match := definingVerb.FindStringSubmatch(rest); match != nil {
		return strings.ToUpper(match[1][:1]) + match[1][1:]
	}
	return "`" + jsonName(field) + "` " + rest
}

func constraints(property schema, required bool) []string {
	var notes []string
	if required && property.Default == nil {
		notes = append(notes, "**Required.**")
	}
	if len(property.Enum) > 0 {
		values := make([]string, len(property.Enum))
		for i, value := range property.Enum {
			values[i] = literal(value.Raw)
		}
		notes = append(notes, "One of "+strings.Join(values, ", ")+".")
	}
	notes = appendRange(notes, property.Minimum, property.Maximum, "Range: ")
	notes = appendRange(notes, property.MinLength, property.MaxLength, "Length: ")
	notes = appendRange(notes, property.MinItems, property.MaxItems, "Items: ")
	// A quantity's pattern says less than its type's name.
	if property.Pattern != "" && !property.XIntOrString {
		notes = append(notes, "Matches `"+property.Pattern+"`.")
	}
	if property.Default != nil {
		notes = append(notes, "Default: "+literal(property.Default.Raw)+".")
	}
	return notes
}

func appendRange[N int64 | float64](notes []string, least, most *N, label string) []string {
	switch {
	case least != nil && most != nil:
		return append(notes, fmt.Sprintf("%s%d to %d.", label, int64(*least), int64(*most)))
	case least != nil:
		return append(notes, fmt.Sprintf("%s%d or more.", label, int64(*least)))
	case most != nil:
		return append(notes, fmt.Sprintf("%s%d or less.", label, int64(*most)))
	}
	return notes
}

func literal(raw []byte) string {
	if text, err := strconv.Unquote(string(raw)); err == nil && text != "" {
		return "`" + text + "`"
	}
	return "`" + string(raw) + "`"
}

func link(heading string) string { return "[" + heading + "](#" + strings.ToLower(heading) + ")" }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// cell keeps Markdown from reading a comment's characters as markup. Within code, only a bar needs it.
func cell(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer("<", "&lt;", "**Required.**", "**Required.**", "*", `\*`, "_", `\_`).Replace(parts[i])
	}
	return strings.ReplaceAll(strings.Join(parts, "`"), "|", `\|`)
}
