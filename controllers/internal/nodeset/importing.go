package nodeset

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/backuppod"
	"valkey.io/valkey-operator/controllers/render"
)

func (p *Pass) readImport(ctx context.Context) (err error) {
	p.activeImport, _, err = backuppod.ImportsOf(ctx, p.Client, p.Set.KindName(), client.ObjectKeyFromObject(p.Set))
	return err
}

func (p *Pass) importPhase() render.ImportPhase { return render.PhaseOf(p.activeImport) }

// summarizeImport says what the servers have confirmed, which the import waits for. It leaves the set Ready.
func (p *Pass) summarizeImport() {
	confirmed := p.aclRevision != "" && p.usersConfirmed(p.aclRevision)
	switch phase := p.importPhase(); {
	case phase == render.ImportCopying && confirmed:
		p.SetCondition(v1alpha2.ConditionImporting, true, v1alpha2.ReasonWritesRefused, "applications cannot write until ValkeyImport "+p.activeImport.Name+" cuts over, or is deleted")
	case phase == render.ImportOpening && confirmed, phase < render.ImportCopying:
		meta.RemoveStatusCondition(&p.status.Conditions, v1alpha2.ConditionImporting)
	}
}
