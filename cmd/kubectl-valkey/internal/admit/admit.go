// Package admit gives the verdict of kubectl apply with no cluster. It takes the same steps with
// the same code: kubectl's handling of null, the API server's decoding and schema, then the rules.
package admit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/storage/names"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// Server stands in for an API server with the operator's CRDs and webhooks.
type Server struct {
	resources map[string]map[string]*resource
	// held are the objects that exist: those that Apply has accepted, and those given to Hold.
	held map[identity]bool
	// listed counts the findings that Apply has returned.
	listed int
}

type identity struct{ kind, namespace, name string }

// NewServer loads the embedded CRDs.
func NewServer() (*Server, error) {
	resources, err := loadResources()
	return &Server{resources: resources, held: map[identity]bool{}}, err
}

// Hold makes an object exist in a namespace, so that a new one of the other owning kind cannot take its name.
func (s *Server) Hold(object manifest.Object, namespace string) {
	if name := object.Content.Name(); name != "" {
		s.held[identity{object.Content.Kind(), namespace, name}] = true
	}
}

// Apply judges an object in a namespace, as a create or, if old is not nil, as an update of old.
// The findings are in the order of their lines. It holds an object that it accepts. It fails if old could not have been stored.
func (s *Server) Apply(ctx context.Context, source manifest.Object, namespace string, old *manifest.Object) ([]Finding, error) {
	r := &review{source: source, resource: s.resources[source.Content.Kind()][source.Content.APIVersion()], room: maxListed, counts: map[Severity]int{}}
	if s.listed > maxListedInRun {
		r.room = 1
	}
	if r.resource == nil {
		s.reportType(r)
		return r.findings, nil
	}
	var stored conversion.Object
	if old != nil {
		var err error
		if stored, err = s.stored(old.Content, source.Content.APIVersion(), namespace); err != nil {
			return nil, fmt.Errorf("the old object at %s cannot be read: %w", old.Position(nil), err)
		}
	}

	object := source.Content.DeepCopy()
	dropNulls(map[string]any(object))
	if !r.checkSize(object) {
		return r.findings, nil
	}
	r.malformedMetadata(object)
	unknown, err := r.resource.decode(object)
	if err != nil {
		return nil, err
	}
	r.identify(object, namespace)
	// The schema excuses a stored fault only in a value that is unchanged, so an update is not cut short.
	if stored == nil {
		new(thinner).members(object, r.resource.schema)
	}

	errs, warnings := r.resource.validate(ctx, object, stored)
	for _, err := range errs {
		r.schemaError(err)
	}
	for _, path := range unknown {
		r.prunedField(path)
	}
	for _, warning := range warnings {
		path, message, _ := strings.Cut(warning, ": ")
		r.add(SeverityWarning, RuleSchema, path, message)
	}
	otherKindExists := s.held[identity{validation.OtherKind(object.Kind()), namespace, source.Content.Name()}]
	if err := r.runRules(object, stored, otherKindExists); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(r.findings, func(f Finding) bool { return f.Severity == SeverityError }) {
		s.Hold(source, namespace)
	}
	slices.SortStableFunc(r.findings, func(a, b Finding) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Field, b.Field))
	})
	s.listed += len(r.findings)
	return append(slices.Compact(r.findings), r.unlisted()...), nil
}

// stored returns what the API server would read from storage, in the request's version.
func (s *Server) stored(content conversion.Object, apiVersion, namespace string) (conversion.Object, error) {
	object := content.DeepCopy()
	dropNulls(map[string]any(object))
	for _, version := range []string{content.APIVersion(), conversion.V1alpha2, apiVersion} {
		var err error
		if object, err = object.In(version); err != nil {
			return nil, err
		}
		served := s.resources[object.Kind()][version]
		if served == nil {
			return nil, fmt.Errorf("%s has no %s", version, object.Kind())
		}
		if _, err = served.decode(object); err != nil {
			return nil, err
		}
	}
	(&unstructured.Unstructured{Object: object}).SetNamespace(namespace)
	return object, nil
}

func (s *Server) reportType(r *review) {
	content := r.source.Content
	versions, known := s.resources[content.Kind()]
	if !known {
		r.add(SeverityError, ruleUnknownKind, "kind", fmt.Sprintf("there is no kind %q; write %s",
			content.Kind(), strings.Join(slices.Sorted(maps.Keys(s.resources)), " or ")))
		return
	}
	r.add(SeverityError, ruleUnknownKind, "apiVersion", fmt.Sprintf("%q is not served; write %s",
		content.APIVersion(), slices.Max(slices.Collect(maps.Keys(versions)))))
}

// dropNulls removes each key whose value is null, as kubectl apply does. A null item of a list stays.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return member == nil })
		for _, member := range value {
			dropNulls(member)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

// identify fills in the namespace, and a name where the API server would generate one.
func (r *review) identify(object conversion.Object, namespace string) {
	meta := &unstructured.Unstructured{Object: object}
	meta.SetNamespace(namespace)
	if prefix := meta.GetGenerateName(); meta.GetName() == "" && prefix != "" {
		meta.SetName(prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + "xxxxx")
		r.add(SeverityWarning, ruleCannotApply, "metadata.generateName", "kubectl apply needs metadata.name; set it, or use kubectl create")
	}
}

// maxRequestBytes is the API server's limit on a request's body.
const maxRequestBytes = 3 << 20

// checkSize reports whether the API server would read the object at all.
func (r *review) checkSize(object conversion.Object) bool {
	data, _ := json.Marshal(object) // it was decoded from JSON
	if len(data) > maxRequestBytes {
		r.add(SeverityError, ruleTooLarge, "spec", fmt.Sprintf(
			"the object has %d bytes as JSON, and the API server takes at most %d; shorten its largest fields", len(data), maxRequestBytes))
		return false
	}
	if len(data) > apivalidation.TotalAnnotationSizeLimitB {
		r.add(SeverityWarning, ruleCannotApply, "spec", fmt.Sprintf(
			"client-side apply copies the object's %d bytes into an annotation, which holds %d; use kubectl apply --server-side",
			len(data), apivalidation.TotalAnnotationSizeLimitB))
	}
	return true
}

// runRules runs the webhook's rules. The API server would stop at a schema error; here the
// refused values are left out and the rules judge the rest, so that one run shows every fault.
func (r *review) runRules(object, stored conversion.Object, otherKindExists bool) error {
	if r.full() {
		return nil
	}
	for _, path := range r.malformed {
		removeAt(object, path)
	}
	// Conversion would drop every user for one that is null.
	users, _ := object.Get(conversion.ACLUsers).([]any)
	for i, user := range users {
		if user == nil {
			users[i] = map[string]any{}
		}
	}
	write := validation.Write{OtherKindExists: otherKindExists}
	var err error
	if write.Object, err = conversion.From(object); err != nil {
		return err
	}
	if stored != nil {
		if write.Old, err = conversion.From(stored); err != nil {
			return err
		}
	}
	verdict, err := validation.Review(write)
	if err != nil {
		return err
	}
	// A warning about something that an incomplete object lacks may be untrue of the corrected one.
	verdict.Warnings = slices.DeleteFunc(verdict.Warnings, func(fault validation.Fault) bool {
		return len(r.faulted) > 0 && (r.followsFromSchema(fault.Path) || r.locate(fault.Path).rest != "")
	})
	for _, fault := range verdict.Refused {
		if !r.full() && !r.followsFromSchema(fault.Path) {
			r.add(SeverityError, fault.Rule, fault.Path, fault.Message()+r.misreading(fault))
		}
	}
	for _, fault := range verdict.Tolerated {
		fault.Value = nil
		r.add(SeverityWarning, fault.Rule, fault.Path, fault.Message()+" (accepted because it is already stored)")
	}
	for _, fault := range verdict.Warnings {
		r.add(SeverityWarning, fault.Rule, fault.Path, fault.Message())
	}
	return nil
}

// removeAt takes a value out. An item of a list becomes null, so that the others keep their indices.
func removeAt(object map[string]any, path manifest.Path) {
	last := path[len(path)-1]
	switch parent := path[:len(path)-1].In(object).(type) {
	case map[string]any:
		delete(parent, last.Key)
	case []any:
		if last.IsIndex && last.Index < len(parent) {
			parent[last.Index] = nil
		}
	}
}
