package apiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StoredVersions maps namespace/name to apiVersion for each object of a valkey.io resource, such as
// "valkeyclusters". It asks this Server's etcd, because the API server hides the stored version.
func (s *Server) StoredVersions(ctx context.Context, resource string) (map[string]string, error) {
	prefix := "/registry/valkey.io/" + resource
	query, err := json.Marshal(map[string][]byte{"key": []byte(prefix + "/"), "range_end": []byte(prefix + "0")}) // "0" follows "/"
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.env.ControlPlane.Etcd.URL.JoinPath("v3/kv/range").String(), bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("etcd answered %s", response.Status)
	}
	var answer struct {
		Pairs []struct{ Key, Value []byte } `json:"kvs"`
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, pair := range answer.Pairs {
		var stored metav1.TypeMeta
		if err := json.Unmarshal(pair.Value, &stored); err != nil {
			return nil, fmt.Errorf("%s: %w", pair.Key, err)
		}
		versions[strings.TrimPrefix(string(pair.Key), prefix+"/")] = stored.APIVersion
	}
	return versions, nil
}
