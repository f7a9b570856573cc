package validation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

// instance is the object if it is a Valkey, and otherwise nil.
func (w *workload) instance() *v1alpha2.Valkey {
	instance, _ := w.object.(*v1alpha2.Valkey)
	return instance
}

func clusterOnlySettings(instance *v1alpha2.Valkey) []Fault {
	discovery := ptr.Deref(ptr.Deref(instance.Spec.Networking, v1alpha2.Networking{}).Discovery, v1alpha2.Discovery{})
	if discovery.PreferredEndpointType != v1alpha2.EndpointHostname {
		return nil
	}
	return []Fault{{Path: "spec.networking.discovery.preferredEndpointType", Value: discovery.PreferredEndpointType,
		Detail: "only cluster mode announces addresses to clients; remove it, and connect to the Service " + render.PrimaryServiceName(instance.Name)}}
}

// clientService is one of spec.services.
type clientService struct {
	v1alpha2.Service
	path, name string
}

func clientServices(instance *v1alpha2.Valkey) []clientService {
	services := ptr.Deref(instance.Spec.Services, v1alpha2.Services{})
	return []clientService{
		{ptr.Deref(services.Primary, v1alpha2.Service{}), "spec.services.primary", render.PrimaryServiceName(instance.Name)},
		{ptr.Deref(services.Replicas, v1alpha2.Service{}), "spec.services.replicas", render.ReplicasServiceName(instance.Name)},
	}
}

func invalidServiceAnnotations(instance *v1alpha2.Valkey, p *podspec.Problems) {
	rendered := render.InstanceServices(instance, "")
	for _, given := range clientServices(instance) {
		path := given.path + ".annotations"
		service := rendered[slices.IndexFunc(rendered, func(s *corev1.Service) bool { return s.Name == given.name })]
		p.ServiceAnnotations(path, given.Annotations, service)
		if value, set := given.Annotations[render.AnnotationManaged]; set {
			p.Add(podspec.Item(path, render.AnnotationManaged), value, "the operator owns this annotation; remove it, or use another key")
		}
	}
}

// openServices speaks where a keyspace with no password is offered beyond the pod network.
func openServices(instance *v1alpha2.Valkey) []Fault {
	users := instance.Spec.Users
	if !defaultNeedsNoPassword(instance, users) || slices.ContainsFunc(users, func(user v1alpha2.User) bool {
		return user.Name == "default" && !ptr.Deref(user.Enabled, true)
	}) {
		return nil
	}
	var faults []Fault
	for _, service := range clientServices(instance) {
		if service.Type == corev1.ServiceTypeNodePort || service.Type == corev1.ServiceTypeLoadBalancer {
			faults = append(faults, Fault{Path: service.path + ".type", identity: service.path + string(service.Type), Detail: "a " + string(service.Type) +
				` Service can be reached from outside Kubernetes, and the user "default" needs no password; give it one in spec.users, or set enabled: false on it`})
		}
	}
	return faults
}
