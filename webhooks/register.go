// Package webhooks serves conversion and validating admission. The handlers use
// no cache, so they answer before any has synced. Conversion makes no API call at all.
package webhooks

import (
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// The paths that the API server calls.
const (
	PathConvert                   = "/convert"
	PathValidateCluster           = "/validate-valkeycluster"
	PathValidateNode              = "/validate-valkeynode"
	PathValidateValkey            = "/validate-valkey"
	PathValidateValkeyScale       = "/validate-valkey-scale"
	PathValidateBackup            = "/validate-valkeybackup"
	PathValidateImport            = "/validate-valkeyimport"
	PathValidateEviction          = "/validate-eviction"
	PathValidateDeletion          = "/validate-deletion"
	PathValidateNamespaceDeletion = "/validate-namespace-deletion"
)

// Both versions are listed so that each request arrives in its own spelling.
//
// +kubebuilder:webhook:name=valkeycluster.valkey.io,path=/validate-valkeycluster,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeyclusters,verbs=create;update,versions=v1alpha1;v1alpha2,admissionReviewVersions=v1
// +kubebuilder:webhook:name=valkeynode.valkey.io,path=/validate-valkeynode,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeynodes,verbs=create;update,versions=v1alpha1;v1alpha2,admissionReviewVersions=v1

// A rule on a resource does not match its subresources, and /scale changes the spec.
//
// +kubebuilder:webhook:name=valkey.valkey.io,path=/validate-valkey,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeys,verbs=create;update,versions=v1alpha2,admissionReviewVersions=v1
// +kubebuilder:webhook:name=valkey-scale.valkey.io,path=/validate-valkey-scale,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeys/scale,verbs=update,versions=v1alpha2,admissionReviewVersions=v1

// +kubebuilder:webhook:name=valkeybackup.valkey.io,path=/validate-valkeybackup,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeybackups,verbs=create;update,versions=v1alpha2,admissionReviewVersions=v1
// +kubebuilder:webhook:name=valkeyimport.valkey.io,path=/validate-valkeyimport,mutating=false,failurePolicy=fail,sideEffects=None,groups=valkey.io,resources=valkeyimports,verbs=create;update,versions=v1alpha2,admissionReviewVersions=v1

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters;valkeys,verbs=get;list

// Options configures the webhooks.
type Options struct {
	// OperatorUsername is the operator's own user, system:serviceaccount:NAMESPACE:NAME.
	// Its ValkeyNode writes skip the spec rules. When empty, nobody's do.
	OperatorUsername string
	// Reader must read from the API server, not from a cache. It finds the Valkey behind a write to /scale, the object of the
	// other kind whose name a new one would take, and a namespace's protected objects. When nil, /scale is refused and the rest is not checked.
	Reader client.Reader
	// Cache says that a name is free while Reader is slow to. It may be nil.
	Cache client.Reader
	// Pods reads and annotates the pods that are to be evicted, with no cache. When nil, every eviction is admitted.
	Pods client.Client
}

// Register adds the conversion and validation handlers to server.
func Register(server webhook.Server, opts Options) {
	server.Register(PathConvert, http.HandlerFunc(serveConversion))
	of := func(kind string) validator {
		return validator{kind: kind, operator: opts.OperatorUsername, reader: opts.Reader, cache: opts.Cache}
	}
	admit := func(path string, handle admission.HandlerFunc) { server.Register(path, measured(path, handle)) }
	admit(PathValidateCluster, of(v1alpha2.KindValkeyCluster).Handle)
	admit(PathValidateNode, of(v1alpha2.KindValkeyNode).Handle)
	admit(PathValidateValkey, of(v1alpha2.KindValkey).Handle)
	admit(PathValidateValkeyScale, of(v1alpha2.KindValkey).handleScale)
	admit(PathValidateBackup, of(v1alpha2.KindValkeyBackup).Handle)
	admit(PathValidateImport, of(v1alpha2.KindValkeyImport).Handle)
	admit(PathValidateEviction, evictionGate{opts.Pods}.Handle)
	admit(PathValidateDeletion, admitDeletion)
	admit(PathValidateNamespaceDeletion, namespaceGuard{opts.Reader}.Handle)
}
