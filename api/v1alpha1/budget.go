package v1alpha1

import (
	"bytes"
	"encoding/json"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// BudgetPolicy is the string form of podDisruptionBudget, from upstream v0.2.0 and v0.3.0.
type BudgetPolicy string

// The budget policies. Managed means mode Cluster.
const (
	BudgetManaged  BudgetPolicy = "Managed"
	BudgetDisabled BudgetPolicy = "Disabled"
)

// PodDisruptionBudget is written as a string where Policy is set, and otherwise as an object.
type PodDisruptionBudget struct {
	// Policy is the string form.
	Policy BudgetPolicy `json:"-"`
	// Object is the object form.
	Object v1alpha2.PodDisruptionBudget `json:"-"`
}

// MarshalJSON writes the form that is set.
func (b PodDisruptionBudget) MarshalJSON() ([]byte, error) {
	if b.Policy != "" {
		return json.Marshal(b.Policy)
	}
	return json.Marshal(b.Object)
}

// UnmarshalJSON reads either form.
func (b *PodDisruptionBudget) UnmarshalJSON(data []byte) error {
	*b = PodDisruptionBudget{}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte(`"`)) {
		return json.Unmarshal(data, &b.Policy)
	}
	return json.Unmarshal(data, &b.Object)
}
