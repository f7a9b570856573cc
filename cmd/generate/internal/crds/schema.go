package crds

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

type schema = apiextensionsv1.JSONSchemaProps

// finish turns controller-gen's CRD into the one that is shipped.
func finish(crd *apiextensionsv1.CustomResourceDefinition) error {
	scheme := runtime.NewScheme()
	if err := v1alpha2.AddToScheme(scheme); err != nil {
		return err
	}
	kind := crd.Spec.Names.Kind
	goType, known := scheme.KnownTypes(v1alpha2.GroupVersion)[kind]
	current := version(crd, v1alpha2.GroupVersion.Version)
	if !known || current == nil {
		return errors.New("the kind is not registered in v1alpha2")
	}
	// Client-side apply copies the CRD into an annotation, which holds 256 KiB.
	stripForeignDescriptions(current.Schema.OpenAPIV3Schema, goType)
	if err := addTombstones(current.Schema.OpenAPIV3Schema, kind); err != nil {
		return err
	}

	for _, served := range crd.Spec.Versions {
		if err := defaultToUnobserved(served.Schema.OpenAPIV3Schema); err != nil {
			return err
		}
		spec := served.Schema.OpenAPIV3Schema.Properties["spec"]
		keepUnknownFields(&spec)
		served.Schema.OpenAPIV3Schema.Properties["spec"] = spec
	}

	legacy := version(crd, v1alpha1.GroupVersion.Version)
	if legacy == nil {
		return nil
	}
	legacy.AdditionalPrinterColumns = current.AdditionalPrinterColumns
	if kind == v1alpha2.KindValkeyCluster {
		allowBudgetString(legacy.Schema.OpenAPIV3Schema, current.Schema.OpenAPIV3Schema)
	}
	stripDescriptions(legacy.Schema.OpenAPIV3Schema)
	return nil
}

func version(crd *apiextensionsv1.CustomResourceDefinition, name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	for i := range crd.Spec.Versions {
		if crd.Spec.Versions[i].Name == name {
			return &crd.Spec.Versions[i]
		}
	}
	return nil
}

// defaultToUnobserved gives a new object the observedGeneration -1, which a marker cannot spell.
// Without one, kstatus takes an object that the operator has never seen for a healthy one.
func defaultToUnobserved(root *schema) error {
	status, fields := root.Properties["status"], map[string]any{}
	if status.Default != nil {
		if err := json.Unmarshal(status.Default.Raw, &fields); err != nil {
			return err
		}
	}
	fields["observedGeneration"] = -1
	raw, err := json.Marshal(fields)
	status.Default = &apiextensionsv1.JSON{Raw: raw}
	root.Properties["status"] = status
	return err
}

// keepUnknownFields lets the webhook see, and so refuse, what the API server would prune in silence.
// The setting ends at each field that the schema declares, so every object needs its own.
func keepUnknownFields(node *schema) {
	if node.Type == "object" && node.AdditionalProperties == nil {
		node.XPreserveUnknownFields = new(true)
	}
	eachChild(node, keepUnknownFields)
}

// addTombstones declares each legacy path with no type, so that kubectl explain says where the field is now.
func addTombstones(root *schema, kind string) error {
	for _, spelling := range conversion.Spellings(kind) {
		if !spelling.Moved() || spelling.Recent {
			continue
		}
		names := strings.Split(spelling.Legacy, ".")
		properties := root.Properties
		for _, name := range names[:len(names)-1] {
			properties = properties[name].Properties
		}
		name := names[len(names)-1]
		if _, taken := properties[name]; taken || properties == nil {
			return fmt.Errorf("no place for the tombstone of %s", spelling.Legacy)
		}
		description := "Moved to %s. Setting it here is refused."
		if !conversion.HasV1alpha1(kind) {
			description = "Belongs at %s. Setting it here is refused."
		}
		properties[name] = schema{
			Description:            fmt.Sprintf(description, spelling.Current),
			XPreserveUnknownFields: new(true),
		}
	}
	return nil
}

// allowBudgetString gives the budget no type, a pattern for its string form and
// properties for its object form. An anyOf of two types would not be structural.
func allowBudgetString(legacy, current *schema) {
	const name = "podDisruptionBudget"
	object := current.Properties["spec"].Properties[name]
	legacy.Properties["spec"].Properties[name] = schema{
		XPreserveUnknownFields: new(true),
		Pattern:                fmt.Sprintf("^(%s|%s)$", v1alpha1.BudgetManaged, v1alpha1.BudgetDisabled),
		Properties:             object.DeepCopy().Properties,
	}
}

// stripForeignDescriptions keeps the descriptions of fields that this API declares, and no others.
func stripForeignDescriptions(node *schema, goType reflect.Type) {
	switch goType.Kind() {
	case reflect.Pointer:
		stripForeignDescriptions(node, goType.Elem())
	case reflect.Slice, reflect.Map:
		eachChild(node, func(element *schema) {
			element.Description = ""
			stripForeignDescriptions(element, goType.Elem())
		})
	case reflect.Struct:
		if goType.PkgPath() != reflect.TypeFor[v1alpha2.ValkeyCluster]().PkgPath() {
			eachChild(node, stripDescriptions)
			return
		}
		for _, field := range reflect.VisibleFields(goType) {
			name := jsonName(field)
			if property, found := node.Properties[name]; found {
				stripForeignDescriptions(&property, field.Type)
				node.Properties[name] = property
			}
		}
	}
}

func stripDescriptions(node *schema) {
	node.Description = ""
	eachChild(node, stripDescriptions)
}

func eachChild(node *schema, visit func(*schema)) {
	for name, property := range node.Properties {
		visit(&property)
		node.Properties[name] = property
	}
	if node.Items != nil && node.Items.Schema != nil {
		visit(node.Items.Schema)
	}
	if node.AdditionalProperties != nil && node.AdditionalProperties.Schema != nil {
		visit(node.AdditionalProperties.Schema)
	}
}
