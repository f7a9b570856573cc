package valkeynode

import (
	"context"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// chooseAgent uses an image volume only once a dry run has kept one. An API server that lacks them makes it an emptyDir, with no error.
func (p *pass) chooseAgent(ctx context.Context) error {
	if p.Agent.ImageVolume && p.imageVolumesWork.Load() == nil {
		probe := render.StatefulSet(p.node, p.rendered, p.Agent)
		probe.Name, probe.GenerateName = "", "probe-"
		err := p.Client.Create(ctx, probe, client.DryRunAll)
		if err == nil {
			p.imageVolumesWork.Store(new(render.AgentOf(&probe.Spec.Template.Spec).ImageVolume))
		}
		if !ptr.Deref(p.imageVolumesWork.Load(), false) {
			log.FromContext(ctx).Info("The API server does not take image volumes, so new pods get an init container", "error", err)
		}
	}
	p.agent = render.Agent{Image: p.Agent.Image, ImageVolume: ptr.Deref(p.imageVolumesWork.Load(), false)}
	return nil
}

// agentUnavailable reports a pod that is stuck pulling or mounting the agent of an earlier operator.
func (p *pass) agentUnavailable() bool {
	if p.pod == nil {
		return false
	}
	its, reason, copying := render.AgentOf(&p.pod.Spec), podstate.Problem(p.pod).Reason, p.pod.Status.InitContainerStatuses
	switch {
	case !its.ImageVolume:
		return reason == v1alpha2.ReasonImagePullFailed && len(copying) > 0 && copying[0].State.Waiting != nil && its.Image != p.agent.Image
	case !p.agent.ImageVolume:
		// A kubelet that cannot mount the volume shows no error in the pod's status.
		return podstate.NeverStarted(p.pod) || (reason == v1alpha2.ReasonContainerInvalid && podstate.NeverServed(p.pod))
	}
	// The error may be about any image, and a webhook may have rewritten the volume's.
	return reason == v1alpha2.ReasonImagePullFailed && podstate.NeverStarted(p.pod) && p.pod.Annotations[render.AnnotationAgentImage] != p.agent.Image
}
