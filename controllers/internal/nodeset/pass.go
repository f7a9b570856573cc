package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/plan"
)

// Pass is one reconcile of one set.
type Pass struct {
	*Reconciler
	// Set's status is the one being built, but for its Summary.
	Set v1alpha2.NodeSet
	// Plan is nil until Record has been given one.
	Plan *plan.Plan
	// Views describes a cluster's views, for pacing.
	Views Views
	roster

	spec v1alpha2.ValkeyClusterSpec
	// status is being built; stored is what the API server has.
	status  *v1alpha2.Summary
	stored  v1alpha2.NodeSet
	secrets secrets.Reader
	notes   *notes
	// aclRevision is what every server must confirm; empty if no ACL file could be rendered.
	aclRevision string
	// passwords are the system users', once that file is rendered.
	passwords map[string][]byte
	// activeImport is the cache's own; nil if no ValkeyImport has the set.
	activeImport *v1alpha2.ValkeyImport
	// open means that this ACL file serves a client that does not log in.
	open bool
	// ExternalServices are the live Services of networking.external, by name.
	ExternalServices map[string]*corev1.Service
	// connectionSecret is the name of the connection Secret, once it is written.
	connectionSecret string
	// foreignSecrets means that another owner holds the name of the ACL file or of the system passwords.
	foreignSecrets bool
	// usersPending means that those Secrets could not be written, and a retry will do it.
	usersPending bool
	// stalls are what only a person can mend, and findings what else the planner does not see.
	stalls   []plan.Finding
	findings []plan.Finding
	// failures call for a retry, and hold up no later step. mu guards them and the findings while actions run.
	failures []error
	mu       sync.Mutex
}

// notes only pace the work. Without them the operator waits longer, and is no less safe.
type notes struct {
	certificate        string
	certificateChecked time.Time
	// configMaps are the sources of the trust bundle, as of configMapsRead.
	configMaps     map[string]*corev1.ConfigMap
	configMapsRead time.Time
	pace           pace
	// idle is true of each pod whose server served no writes when it last answered.
	idle map[types.UID]bool
	// current holds the members that were last found to have their spec, by name.
	current   map[string]memberCheck
	operation operation
	// desired is as of the generation desiredAt.
	desired   plan.Desired
	desiredAt int64
	// failovers maps a member's name to the last attempt to promote it.
	failovers sync.Map
	// resizes maps a member's name to its last *resizeAttempt.
	resizes sync.Map
}

// Begin starts a pass over a set that Read has filled in.
func (r *Reconciler) Begin(set v1alpha2.NodeSet) *Pass {
	p := &Pass{Reconciler: r, Set: set, notes: r.notes.For(set), secrets: r.Secrets.For(r.Wake, client.ObjectKeyFromObject(set))}
	p.load()
	return p
}

func (p *Pass) load() {
	p.spec, p.stored, p.status = p.Set.SharedSpec(), copyOf(p.Set), new(p.Set.Summary()).DeepCopy()
}

// ReadMembers reads the set's nodes, pods and claims from the cache, and its ValkeyImport.
func (p *Pass) ReadMembers(ctx context.Context) error {
	return cmp.Or(p.readImport(ctx), p.readRoster(ctx, p.Client))
}

// ReadUncached reads the set and its members again from the API server, for a plan that must not rest on a cache.
func (p *Pass) ReadUncached(ctx context.Context) error {
	generation := p.Set.GetGeneration()
	if err := p.API.Get(ctx, client.ObjectKeyFromObject(p.Set), p.Set); err != nil {
		return err
	}
	if p.Set.GetGeneration() != generation || p.Set.GetUID() != p.stored.GetUID() || p.Set.GetDeletionTimestamp() != nil {
		return owned.ErrStale // the steps so far were for another spec
	}
	built := p.status
	p.load()
	p.status.Endpoints, p.status.UserConnectionSecretNames = built.Endpoints, built.UserConnectionSecretNames
	if err := p.readRoster(ctx, p.API); err != nil || p.Paused() {
		return err
	}
	p.Note(p.updateMembers(ctx))
	return nil
}

// Paused reports whether the pass only observes and reports.
func (p *Pass) Paused() bool { return ptr.Deref(p.spec.Paused, false) }

// EnsureOwned writes the users, the Certificate, the trust bundle, the budget, the NetworkPolicy and the members' specs. No failure of those holds up a repair.
func (p *Pass) EnsureOwned(ctx context.Context) error {
	if p.Paused() {
		return nil
	}
	if err := p.keepExporterOff(ctx); err != nil {
		return err // without the mark, every pod would gain an exporter
	}
	p.Note(p.readExternal(ctx))
	users := p.ensureUsers(ctx)
	p.foreignSecrets, p.usersPending = owned.Stalled(users) == v1alpha2.ReasonOwnershipClash, users != nil && owned.Stalled(users) == ""
	p.Note(users)
	p.Note(p.ensureCertificate(ctx))
	p.Note(p.ensureTrustBundle(ctx))
	p.Note(p.ensureBudget(ctx))
	p.Note(p.ensureNetworkPolicy(ctx))
	p.Note(p.updateMembers(ctx))
	return nil
}

// Note records an error that must not end the pass: for a retry or, if no retry will mend it, for a person.
func (p *Pass) Note(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if reason := owned.Stalled(err); reason != "" {
		p.stalls = append(p.stalls, plan.Finding{Reason: reason, Message: err.Error(), Fault: true})
	} else if err != nil {
		p.failures = append(p.failures, err)
	}
}

// Fault reports something wrong that the planner does not see.
func (p *Pass) Fault(reason, message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.findings = append(p.findings, plan.Finding{Reason: reason, Message: message, Fault: true})
}

// Progress reports a wait that the planner does not see.
func (p *Pass) Progress(reason, format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.findings = append(p.findings, plan.Finding{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// Event announces a step that was taken on a node. Events with the same reason and node are merged, and keep the first text.
func (p *Pass) Event(kind, reason string, action plan.Action, format string, args ...any) {
	p.events.Eventf(p.Set, p.node(action.Member), kind, reason, action.Verb(), "%s", owned.Brief(fmt.Sprintf(format, args...)))
}
