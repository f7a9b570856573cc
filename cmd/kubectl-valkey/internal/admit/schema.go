package admit

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/config/crd"
	"valkey.io/valkey-operator/conversion"
)

// resource is one served version of one kind.
type resource struct {
	schema   *structural.Structural
	strategy interface {
		rest.RESTCreateStrategy
		rest.RESTUpdateStrategy
	}
}

// loadResources reads the embedded CRDs, by kind and then by apiVersion.
func loadResources() (map[string]map[string]*resource, error) {
	definitions, err := crd.Definitions()
	if err != nil {
		return nil, err
	}
	resources := map[string]map[string]*resource{}
	for _, definition := range definitions {
		versions := map[string]*resource{}
		for _, version := range definition.Spec.Versions {
			if !version.Served {
				continue
			}
			kind := runtimeschema.GroupVersionKind{Group: definition.Spec.Group, Version: version.Name, Kind: definition.Spec.Names.Kind}
			if versions[kind.GroupVersion().String()], err = newResource(kind, version); err != nil {
				return nil, fmt.Errorf("read the built-in schema of %s: %w", kind, err)
			}
		}
		resources[definition.Spec.Names.Kind] = versions
	}
	return resources, nil
}

func newResource(kind runtimeschema.GroupVersionKind, served apiextensionsv1.CustomResourceDefinitionVersion) (*resource, error) {
	var version apiextensions.CustomResourceDefinitionVersion
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(&served, &version, nil); err != nil {
		return nil, err
	}
	properties, subresources := version.Schema.OpenAPIV3Schema, ptr.Deref(version.Subresources, apiextensions.CustomResourceSubresources{})
	schema, err := structural.NewStructural(properties)
	if err != nil {
		return nil, err
	}
	if err := defaulting.PruneDefaults(schema); err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(properties)
	if err != nil {
		return nil, err
	}
	const namespaced = true
	return &resource{
		schema:   schema,
		strategy: customresource.NewStrategy(nil, namespaced, kind, validator, nil, schema, subresources.Status, subresources.Scale, nil),
	}, nil
}

// decode does to an object what the API server's decoder does, and returns the fields that it pruned.
// Malformed metadata is dropped; malformedMetadata reports it.
func (r *resource) decode(object conversion.Object) ([]string, error) {
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object,
		objectmeta.ObjectMetaOptions{DropMalformedFields: true, ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, err
	}
	content := map[string]any(object)
	unknown = append(unknown, pruning.PruneWithOptions(content, r.schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(content, r.schema)
	defaulting.Default(content, r.schema)

	if metadata == nil {
		metadata = &metav1.ObjectMeta{}
	}
	// An export carries these, and the API server sets them itself.
	rest.WipeObjectMetaSystemFields(metadata)
	metadata.ResourceVersion, metadata.Generation, metadata.ManagedFields = "", 0, nil
	return unknown, objectmeta.SetObjectMeta(content, metadata)
}

// validate runs the API server's checks on a create or, if old is not nil, an update.
func (r *resource) validate(ctx context.Context, object, old conversion.Object) (field.ErrorList, []string) {
	after := &unstructured.Unstructured{Object: object}
	if old == nil {
		r.strategy.PrepareForCreate(ctx, after)
		return r.strategy.Validate(ctx, after), r.strategy.WarningsOnCreate(ctx, after)
	}
	before := &unstructured.Unstructured{Object: old}
	for _, state := range []*unstructured.Unstructured{before, after} {
		state.SetResourceVersion("1")
		state.SetGeneration(1)
	}
	r.strategy.PrepareForUpdate(ctx, after, before)
	return rest.ValidateUpdate(ctx, after, before, r.strategy), r.strategy.WarningsOnUpdate(ctx, after, before)
}

// schemaAt returns the schema of the value at path, or nil.
func schemaAt(schema *structural.Structural, path manifest.Path) *structural.Structural {
	for _, step := range path {
		if schema == nil {
			return nil
		}
		switch property, declared := schema.Properties[step.Key]; {
		case step.IsIndex:
			schema = schema.Items
		case declared:
			schema = &property
		case schema.AdditionalProperties != nil:
			schema = schema.AdditionalProperties.Structural
		default:
			return nil
		}
	}
	return schema
}
