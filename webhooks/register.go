// Package webhooks serves conversion and validating admission. The handlers make
// no API calls, so they answer before any cache has synced.
package webhooks

import (
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// The paths that the API server calls.
const (
	PathConvert         = "/convert"
	PathValidateCluster = "/validate-valkeycluster"
	PathValidateNode    = "/validate-valkeynode"
)

// Both versions are listed so that each request arrives in its own spelling.
//
// +kubebuilder:webhook:name=valkeycluster.valkey.io,path=/validate-valkeycluster,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeyclusters,verbs=create;update,versions=v1alpha1;v1alpha2,admissionReviewVersions=v1
// +kubebuilder:webhook:name=valkeynode.valkey.io,path=/validate-valkeynode,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeynodes,verbs=create;update,versions=v1alpha1;v1alpha2,admissionReviewVersions=v1

// Options configures the webhooks.
type Options struct {
	// OperatorUsername is the operator's own user, system:serviceaccount:NAMESPACE:NAME.
	// Its ValkeyNode writes skip the spec rules. When empty, nobody's do.
	OperatorUsername string
}

// Register adds the conversion and validation handlers to server.
func Register(server webhook.Server, opts Options) {
	server.Register(PathConvert, http.HandlerFunc(serveConversion))
	server.Register(PathValidateCluster, &admission.Webhook{
		Handler: validator{kind: v1alpha2.KindValkeyCluster, operator: opts.OperatorUsername},
	})
	server.Register(PathValidateNode, &admission.Webhook{
		Handler: validator{kind: v1alpha2.KindValkeyNode, operator: opts.OperatorUsername},
	})
}
