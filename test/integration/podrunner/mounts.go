package podrunner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
)

// project brings the server's mounts up to date, and reports whether they all have a source.
// One whose source has gone keeps its files.
func (s *sandbox) project(ctx context.Context, pod *corev1.Pod) (complete bool, err error) {
	complete = true
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		dir := filepath.Join(s.root, mount.MountPath)
		if !s.installed {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return false, err
			}
		}
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		files, found, err := s.filesOf(ctx, volume)
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		complete = complete && found
		for name, content := range files {
			if err := s.writeFile(filepath.Join(dir, name), content); err != nil {
				return false, err
			}
		}
	}
	return complete, nil
}

func (s *sandbox) filesOf(ctx context.Context, volume corev1.Volume) (files map[string]string, found bool, err error) {
	var items []corev1.KeyToPath
	switch {
	case volume.EmptyDir != nil:
		return nil, true, nil
	case volume.ConfigMap != nil:
		var source corev1.ConfigMap
		err = s.cache.Get(ctx, types.NamespacedName{Namespace: s.key.Namespace, Name: volume.ConfigMap.Name}, &source, client.UnsafeDisableDeepCopy)
		files, items = source.Data, volume.ConfigMap.Items
	case volume.Secret != nil:
		var source corev1.Secret
		err = s.cache.Get(ctx, types.NamespacedName{Namespace: s.key.Namespace, Name: volume.Secret.SecretName}, &source, client.UnsafeDisableDeepCopy)
		files, items = map[string]string{}, volume.Secret.Items
		for key, value := range source.Data {
			files[key] = string(value)
		}
	default:
		return nil, false, fmt.Errorf("volume %s of %s is of a kind that needs a real kubelet", volume.Name, s.key)
	}
	if err != nil || len(items) == 0 {
		return files, err == nil, err
	}
	chosen := map[string]string{}
	for _, item := range items {
		if chosen[item.Path], found = files[item.Key]; !found {
			return nil, false, nil
		}
	}
	return chosen, true, nil
}

func (s *sandbox) writeFile(path, content string) error {
	if last, ok := s.projected[path]; ok && last == content {
		return nil
	}
	data := []byte(content)
	if filepath.Base(path) == agent.SettingsFile {
		// With no peer Service to look up, no DNS query leaves the machine.
		var settings map[string]any
		if json.Unmarshal(data, &settings) == nil {
			delete(settings, "peerService")
			data, _ = json.Marshal(settings) // it was just decoded
		}
	}
	if err := os.WriteFile(path+".next", data, 0o600); err != nil {
		return err
	}
	if err := os.Rename(path+".next", path); err != nil {
		return err
	}
	s.projected[path] = content
	return nil
}
