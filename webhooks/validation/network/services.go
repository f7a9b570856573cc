package network

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
)

// ClusterOnlySettings finds an endpoint type that only cluster mode announces.
func ClusterOnlySettings(valkey *v1alpha2.Valkey, faults *fault.List) {
	discovery := ptr.Deref(ptr.Deref(valkey.Spec.Networking, v1alpha2.Networking{}).Discovery, v1alpha2.Discovery{})
	if discovery.PreferredEndpointType != v1alpha2.EndpointHostname {
		return
	}
	faults.Add("spec.networking.discovery.preferredEndpointType", discovery.PreferredEndpointType,
		"only cluster mode announces addresses to clients; remove it, and connect to the Service %s", render.PrimaryServiceName(valkey.Name))
}

// clientService is one of spec.services.
type clientService struct {
	v1alpha2.Service
	path, name string
}

func clientServices(valkey *v1alpha2.Valkey) []clientService {
	services := ptr.Deref(valkey.Spec.Services, v1alpha2.Services{})
	return []clientService{
		{ptr.Deref(services.Primary, v1alpha2.Service{}), "spec.services.primary", render.PrimaryServiceName(valkey.Name)},
		{ptr.Deref(services.Replicas, v1alpha2.Service{}), "spec.services.replicas", render.ReplicasServiceName(valkey.Name)},
	}
}

// InvalidServiceAnnotations finds annotations that the API server would refuse or the operator owns.
func InvalidServiceAnnotations(valkey *v1alpha2.Valkey, faults *fault.List) {
	rendered := render.InstanceServices(valkey, "")
	for _, given := range clientServices(valkey) {
		path := given.path + ".annotations"
		service := rendered[slices.IndexFunc(rendered, func(s *corev1.Service) bool { return s.Name == given.name })]
		podspec.Into(faults).ServiceAnnotations(path, given.Annotations, service)
		if value, set := given.Annotations[render.AnnotationManaged]; set {
			faults.Add(fault.Item(path, render.AnnotationManaged), value, "the operator owns this annotation; remove it, or use another key")
		}
	}
}
