// Package preflight finds, in the objects of a live cluster, what needs attention before an upgrade. It only reads.
package preflight

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/admit"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
)

// Report is the result. Its JSON form is an interface: add to it, but rename nothing.
type Report struct {
	// Objects are those with findings.
	Objects []Object `json:"objects"`
	// Unreadable says what could not be checked.
	Unreadable []string `json:"unreadable"`
	Summary    Summary  `json:"summary"`
	// Installed is false where the cluster has none of the CRDs.
	Installed bool `json:"installed"`
}

// Summary counts objects and findings.
type Summary struct {
	Checked  int `json:"checked"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
}

// Object is a stored object and what was found in it.
type Object struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	Findings   []Finding `json:"findings"`
}

// Finding is one thing to attend to.
type Finding struct {
	Severity admit.Severity `json:"severity"`
	Rule     string         `json:"rule"`
	Field    string         `json:"field"`
	// Message says what is wrong and how to fix it.
	Message string `json:"message"`
	// LastApplied is the value that survives of a pruned field.
	LastApplied any `json:"lastApplied,omitempty"`
}

// Run checks every object of a namespace, or of all if it is empty.
func Run(ctx context.Context, client *live.Client, namespace string) (*Report, error) {
	server, err := admit.NewServer()
	if err != nil {
		return nil, err
	}
	report := &Report{Objects: []Object{}, Unreadable: []string{}}
	for _, kind := range []string{v1alpha2.KindValkeyCluster, v1alpha2.KindValkey, v1alpha2.KindValkeyNode} {
		objects, err := list(ctx, client, kind, namespace)
		switch {
		case errors.Is(err, live.ErrNotServed):
			continue
		case live.Unreachable(err):
			return nil, err
		case err != nil:
			report.Unreadable = append(report.Unreadable, fmt.Sprintf("%s: %v", live.Resource(kind).Resource, err))
		}
		report.Installed = true
		for i := range objects {
			if objects[i].GetDeletionTimestamp() == nil {
				report.check(ctx, server, &objects[i])
			}
		}
	}
	return report, nil
}

// list prefers v1alpha2, which needs no conversion webhook once the objects are stored in it.
func list(ctx context.Context, client *live.Client, kind, namespace string) ([]unstructured.Unstructured, error) {
	resource := live.Resource(kind)
	objects, err := client.List(ctx, resource, namespace, "")
	if errors.Is(err, live.ErrNotServed) {
		return client.List(ctx, v1alpha1.GroupVersion.WithResource(resource.Resource), namespace, "")
	}
	return objects, err
}

func (r *Report) check(ctx context.Context, server *admit.Server, stored *unstructured.Unstructured) {
	findings, err := examine(ctx, server, stored)
	if err != nil {
		r.Unreadable = append(r.Unreadable, fmt.Sprintf("%s %s/%s: %v", stored.GetKind(), stored.GetNamespace(), stored.GetName(), err))
		return
	}
	r.Summary.Checked++
	for _, finding := range findings {
		if finding.Severity == admit.SeverityError {
			r.Summary.Errors++
		} else {
			r.Summary.Warnings++
		}
	}
	if len(findings) > 0 {
		r.Objects = append(r.Objects, Object{stored.GetAPIVersion(), stored.GetKind(), stored.GetNamespace(), stored.GetName(), findings})
	}
}
