package live

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/api/v1alpha2"
)

var setKinds = []string{v1alpha2.KindValkeyCluster, v1alpha2.KindValkey}

var kindsByAlias = map[string]string{
	"valkeycluster": v1alpha2.KindValkeyCluster, "valkeyclusters": v1alpha2.KindValkeyCluster, "vkc": v1alpha2.KindValkeyCluster,
	"valkey": v1alpha2.KindValkey, "valkeys": v1alpha2.KindValkey, "vk": v1alpha2.KindValkey,
}

// Reference names a ValkeyCluster or a Valkey.
type Reference struct {
	// Kind is empty where either may be meant.
	Kind string
	Name string
}

// ParseReference reads the arguments NAME, KIND/NAME or KIND NAME.
func ParseReference(args []string) (Reference, error) {
	if len(args) == 0 {
		return Reference{}, errors.New("no object named; give NAME, valkeycluster/NAME or valkey/NAME")
	}
	parts := strings.Split(strings.Join(args, "/"), "/")
	if len(parts) > 2 {
		return Reference{}, fmt.Errorf("%q is more than one object; give one NAME or KIND/NAME, and the namespace with -n", strings.Join(args, " "))
	}
	ref := Reference{Name: parts[len(parts)-1]}
	if len(parts) == 2 {
		var known bool
		if ref.Kind, known = KindOf(parts[0]); !known {
			return Reference{}, fmt.Errorf("%q is not a kind that this command takes; give one NAME, valkeycluster/NAME or valkey/NAME, and the namespace with -n", parts[0])
		}
	}
	if len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
		return Reference{}, fmt.Errorf("%q is not an object's name; names have lower-case letters, digits, '-' and '.'", ref.Name)
	}
	return ref, nil
}

// KindOf resolves a kind in any of the ways that kubectl lets it be written.
func KindOf(alias string) (string, bool) {
	alias = strings.TrimSuffix(strings.ToLower(alias), "."+v1alpha2.GroupVersion.Group)
	kind, known := kindsByAlias[strings.TrimSuffix(alias, "."+v1alpha2.GroupVersion.Version)]
	return kind, known
}

// Name is KIND/NAME, as both kubectl and this plugin take it.
func Name(set v1alpha2.NodeSet) string {
	return strings.ToLower(set.KindName()) + "/" + set.GetName()
}
