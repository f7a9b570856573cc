package valkeycluster

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// ensureServices keeps the clients' Service, and one for the agents of each shard that has or wants members.
// It also clears away what upstream's pods no longer need.
func (p *pass) ensureServices(ctx context.Context) error {
	if p.Paused() {
		return nil
	}
	shards := map[int]bool{}
	for shard := range int(p.cluster.Spec.Shards) {
		shards[shard] = true
	}
	for _, m := range p.Members {
		shards[m.Shard] = true
	}
	clients := render.ClusterService(p.cluster)
	clients.Spec.PublishNotReadyAddresses = p.SidecarFailing(func(*nodeset.Member) bool { return true })
	p.Note(p.Ensure(ctx, p.cluster, clients))
	p.ensureExternal(ctx, clients)
	for _, shard := range slices.Sorted(maps.Keys(shards)) {
		p.Note(p.Ensure(ctx, p.cluster, render.PeerService(p.cluster, shard)))
	}

	var services corev1.ServiceList
	p.Note(p.Client.List(ctx, &services, client.InNamespace(p.cluster.Namespace),
		client.MatchingLabels{v1alpha2.LabelCluster: p.cluster.Name, render.LabelComponent: render.ComponentCluster}))
	for _, service := range services.Items {
		if shard, ok := topology.ParseIndex(service.Labels[v1alpha2.LabelShardIndex]); ok && !shards[shard] {
			p.Note(p.Remove(ctx, p.cluster, &service))
		}
	}
	p.Note(takeover.RemoveConfig(ctx, p.Writer, p.cluster))
	return nil
}
