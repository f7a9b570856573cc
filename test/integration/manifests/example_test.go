package manifests_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/manifests"
)

var (
	kindComment    = regexp.MustCompile(`\A# (?:[Aa]n? )?(Valkey(?:Cluster|Node)?)\b`)
	refusedComment = regexp.MustCompile(`(?m)# Refused(?:: (.*))?`)
	statusComment  = regexp.MustCompile(`(?m)^# stored status: (.*)`)
	storedComment  = regexp.MustCompile(`(?m)^# stored: (.*)\n(?:(\w+):)?`)
)

// example is one write, and what must come of it.
type example struct {
	// stored is nil unless the write is an update.
	stored, sent *unstructured.Unstructured
	// status is a merge patch for the stored object, or empty.
	status  string
	refused bool
	// audited means that the message comes in the status, once the object is stored.
	audited bool
	says    string
}

func newExample(block manifests.Block, text string, fields map[string]any) (example, error) {
	e := example{says: block.Message, refused: block.Message != "" && block.Section != "Warnings"}
	e.audited = strings.HasPrefix(block.Lead, "Only on stored objects")
	if match := refusedComment.FindStringSubmatch(text); match != nil {
		e.refused, e.says = true, cmp.Or(match[1], e.says)
	}
	e.sent = &unstructured.Unstructured{Object: fields}
	if e.sent.GetAPIVersion() != "" && e.sent.GetKind() != "" && e.sent.GetName() != "" {
		return e, nil
	}

	kind := v1alpha2.KindValkeyCluster
	if match := kindComment.FindStringSubmatch(text); match != nil {
		kind = match[1]
	}
	kind = cmp.Or(e.sent.GetKind(), kind)
	e.sent = complete(kind, fields)

	matches := storedComment.FindAllStringSubmatch(text, -1)
	if matches == nil {
		return e, nil
	}
	old := map[string]any{"metadata": map[string]any{"name": e.sent.GetName()}}
	for _, match := range matches {
		var value map[string]any
		if err := yaml.UnmarshalStrict([]byte(match[1]), &value); err != nil {
			return e, fmt.Errorf("# stored: %w", err)
		}
		old[cmp.Or(match[2], "spec")] = value
	}
	e.stored = complete(kind, old)
	if match := statusComment.FindStringSubmatch(text); match != nil {
		e.status = "status: " + match[1]
	}
	return e, nil
}

// complete lays a fragment over the object that docs/reference/rules.md says its examples are about.
func complete(kind string, fragment map[string]any) *unstructured.Unstructured {
	spec := map[string]any{}
	if kind == v1alpha2.KindValkeyCluster {
		spec["shards"] = int64(3)
	}
	if kind == v1alpha2.KindValkeyCluster || kind == v1alpha2.KindValkey {
		spec["replicas"] = int64(1)
	}
	object := map[string]any{"apiVersion": v1alpha2.GroupVersion.String(), "kind": kind, "metadata": map[string]any{"name": "c"}, "spec": spec}
	for key, value := range fragment {
		base, baseIsMap := object[key].(map[string]any)
		if given, isMap := value.(map[string]any); isMap && baseIsMap {
			maps.Copy(base, given)
		} else {
			object[key] = value
		}
	}
	return &unstructured.Unstructured{Object: object}
}

// warnings collects what the API server warns of.
type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

func (e example) check(ctx context.Context) error {
	if e.audited {
		return e.checkAudit(ctx)
	}
	var heard warnings
	config := rest.CopyConfig(server.Config)
	config.WarningHandlerWithContext = &heard
	api, err := client.New(config, client.Options{Scheme: server.Scheme, Mapper: server.Client.RESTMapper()})
	if err != nil {
		return err
	}
	api = client.WithFieldValidation(api, metav1.FieldValidationStrict)
	if err := e.prepare(ctx); err != nil {
		return err
	}
	if e.stored == nil {
		// A name that is taken is noticed only after every check has passed.
		err = client.IgnoreAlreadyExists(api.Create(ctx, e.sent, client.DryRunAll))
	} else {
		err = api.Update(ctx, e.sent, client.DryRunAll)
	}

	answer := strings.Join(heard, "\n")
	switch {
	case err != nil && !e.refused:
		return err
	case err == nil && e.refused:
		return errors.New("it was accepted, and must be refused")
	case err != nil && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err):
		return fmt.Errorf("it failed, but not as a refusal: %w", err)
	case err != nil:
		answer = err.Error()
	}
	if !strings.Contains(answer, e.says) {
		return fmt.Errorf("the answer does not say %q:\n%s", e.says, answer)
	}
	return nil
}

func (e example) checkAudit(ctx context.Context) error {
	e.stored = e.sent.DeepCopy()
	if err := e.prepare(ctx); err != nil {
		return err
	}
	return InterceptGomegaFailure(func() {
		Eventually(func() (any, error) {
			err := server.Client.Get(ctx, client.ObjectKeyFromObject(e.stored), e.stored)
			return e.stored.Object["status"], err
		}, time.Minute, 50*time.Millisecond).Should(HaveKeyWithValue("conditions", ContainElement(HaveKeyWithValue("message", ContainSubstring(e.says)))))
	})
}

// prepare gives the example its namespace and, for an update, its stored object.
func (e example) prepare(ctx context.Context) error {
	if e.stored == nil {
		e.sent.SetNamespace(cmp.Or(e.sent.GetNamespace(), metav1.NamespaceDefault))
		return client.IgnoreAlreadyExists(server.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.sent.GetNamespace()}}))
	}
	namespace, err := server.NewNamespace(ctx)
	if err != nil {
		return err
	}
	e.stored.SetNamespace(namespace)
	if err := server.Client.Create(ctx, e.stored); err != nil {
		return fmt.Errorf("store the old object: %w", err)
	}
	if e.status != "" {
		patch, err := yaml.YAMLToJSON([]byte(e.status))
		if err := cmp.Or(err, server.Client.Status().Patch(ctx, e.stored, client.RawPatch(types.MergePatchType, patch))); err != nil {
			return fmt.Errorf("store the old status: %w", err)
		}
	}
	e.sent.SetNamespace(namespace)
	e.sent.SetResourceVersion(e.stored.GetResourceVersion())
	return nil
}
