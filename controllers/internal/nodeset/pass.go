package nodeset

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// Steps are what each kind does in its own way, in this order.
type Steps interface {
	// Observe reads one server's state. It is called for all members side by side.
	Observe(ctx context.Context, conn *servers.Conn) (*topology.Server, error)
	// MakePlan runs the planner on the memory in the kind's part of the status, and updates that part.
	MakePlan(desired plan.Desired, observed plan.Observed) plan.Plan
	// EnsureServices writes the kind's Services.
	EnsureServices(ctx context.Context) error
	// Perform carries out an action on a member's server.
	Perform(ctx context.Context, m *Member, action plan.Action) error
}

// Pass is one reconcile of one set.
type Pass struct {
	*reconciler
	// Set's status is the one being built, but for its Summary.
	Set v1alpha2.NodeSet
	// Plan is nil until the servers have been observed.
	Plan *plan.Plan
	// Provisional is set by MakePlan where the plan rests on an earlier observation, and must be made again.
	Provisional bool
	roster

	kind Steps
	spec v1alpha2.ValkeyClusterSpec
	// status is being built; stored is what the API server has.
	status  *v1alpha2.Summary
	stored  v1alpha2.NodeSet
	secrets secrets.Reader
	notes   *notes
	// aclRevision is what every server must confirm; empty if no ACL file could be rendered.
	aclRevision string
	// foreignSecrets means that another owner holds the name of the ACL file or of the system passwords.
	foreignSecrets bool
	// stalls are what only a person can mend, and findings what else the planner does not see.
	stalls   []plan.Finding
	findings []plan.Finding
}

// notes only pace the work. Without them the operator waits longer, and is no less safe.
type notes struct {
	uid                types.UID
	certificate        string
	certificateChecked time.Time
	pace               pace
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
	own       any
}

// Notes returns what a kind keeps in memory from pass to pass, for as long as the set exists.
func Notes[T any](p *Pass) *T {
	kept, ok := p.notes.own.(*T)
	if !ok {
		kept = new(T)
		p.notes.own = kept
	}
	return kept
}

func (p *Pass) start(key types.NamespacedName) {
	kept, _ := p.kept.Load(key)
	if p.notes, _ = kept.(*notes); p.notes == nil || p.notes.uid != p.Set.GetUID() {
		p.notes = &notes{uid: p.Set.GetUID()}
		p.kept.Store(key, p.notes)
	}
	p.spec, p.stored, p.status = p.Set.SharedSpec(), copyOf(p.Set), new(p.Set.Summary()).DeepCopy()
	p.kind = p.begin(p)
}

// Paused reports whether the plan is only for the status, and will not be carried out.
func (p *Pass) Paused() bool { return ptr.Deref(p.spec.Paused, false) }

// keepUp writes what the set owns besides its servers' state and its Services. No step's failure holds up another, or a repair.
func (p *Pass) keepUp(ctx context.Context) error {
	users := p.ensureUsers(ctx)
	p.foreignSecrets = owned.Stalled(users) == v1alpha2.ReasonOwnershipClash
	failures := []error{p.NoteStall(users)}
	for _, step := range []func(context.Context) error{
		p.ensureCertificate,
		p.ensureBudget,
		p.updateMembers,
	} {
		failures = append(failures, p.NoteStall(step(ctx)))
	}
	return errors.Join(failures...)
}

// NoteStall records an error that no retry will mend, and returns any other.
func (p *Pass) NoteStall(err error) error {
	reason := owned.Stalled(err)
	if reason == "" {
		return err
	}
	p.stalls = append(p.stalls, plan.Finding{Reason: reason, Message: err.Error(), Fault: true})
	return nil
}
