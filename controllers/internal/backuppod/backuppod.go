// Package backuppod runs and asks the pods that move a set's data: its archiver, its recovery and its importer.
package backuppod

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
)

const (
	askTimeout = time.Second
	maxReport  = 1 << 20
)

// Ensure writes the Secret first, so that no new pod starts with old settings.
func Ensure(ctx context.Context, writer *owned.Writer, reader secrets.Reader, set v1alpha2.NodeSet, pod *render.BackupPod) error {
	if err := reader.Write(ctx, writer, set, pod.Secret); err != nil {
		return err
	}
	return writer.Ensure(ctx, set, pod.Deployment.DeepCopy())
}

// Remove reads only the cache for a set that has no such pod.
func Remove(ctx context.Context, writer *owned.Writer, set v1alpha2.NodeSet, role render.BackupRole) error {
	deployment, err := writer.Get(ctx, &appsv1.Deployment{ObjectMeta: role.Meta(set)})
	if deployment == nil || owned.CheckOwner(set, deployment) != nil {
		return err
	}
	secret := &corev1.Secret{}
	if err = writer.API.Get(ctx, client.ObjectKeyFromObject(deployment), secret); err == nil {
		err = writer.Remove(ctx, set, secret)
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return writer.Remove(ctx, set, deployment)
}

// Ask sends a request, with the addresses of the set's pods, to the pod that has the present settings. Where that gives no report, the report's Problem says why.
func Ask(ctx context.Context, cache client.Reader, set v1alpha2.NodeSet, pod *render.BackupPod, request backup.Request) backup.Report {
	var members, own corev1.PodList
	list := func(into *corev1.PodList, labels client.MatchingLabels) error {
		return cache.List(ctx, into, client.InNamespace(set.GetNamespace()), labels, client.UnsafeDisableDeepCopy)
	}
	err := list(&members, client.MatchingLabels{render.SetLabel(set): set.GetName(), render.LabelComponent: render.ComponentNode})
	if err == nil {
		err = list(&own, pod.Deployment.Labels)
	}
	if err != nil {
		return backup.Report{Problem: backup.ProblemOf(err)}
	}
	for _, member := range members.Items {
		if member.Status.PodIP != "" {
			request.IPs = append(request.IPs, member.Status.PodIP)
		}
	}
	report, err := ask(ctx, cache, pod, own.Items, request)
	if err != nil {
		return backup.Report{Problem: backup.ProblemOf(err)}
	}
	return report
}

func ask(ctx context.Context, cache client.Reader, wanted *render.BackupPod, pods []corev1.Pod, request backup.Request) (report backup.Report, err error) {
	name := wanted.Deployment.Name
	pod, _ := podstate.Current(pods)
	if cause := podstate.Problem(pod); cause.Reason != "" {
		return report, backup.Reason(cause.Reason).Errorf("pod %s: %s", pod.Name, cause.Message)
	}
	if pod == nil {
		var deployment appsv1.Deployment
		_ = cache.Get(ctx, client.ObjectKeyFromObject(wanted.Deployment), &deployment) // one that is not there yet has no condition
		for _, condition := range deployment.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				return report, backup.Reason(v1alpha2.ReasonPodRefused).Errorf("Deployment %s: %s", name, condition.Message)
			}
		}
	}
	if pod == nil || pod.DeletionTimestamp != nil || pod.Status.PodIP == "" ||
		pod.Annotations[render.AnnotationFiles] != wanted.Deployment.Spec.Template.Annotations[render.AnnotationFiles] {
		return report, backup.ReasonWaitingForPod.Errorf("waiting for the pod of Deployment %s to start", name)
	}
	if report, err = post(ctx, pod.Status.PodIP, wanted.Settings.Token(), request); err != nil {
		return report, backup.ReasonWaitingForPod.Errorf("waiting for pod %s to answer on port %d: %s", pod.Name, backup.Port, servers.Cause(err))
	}
	return report, nil
}

func post(ctx context.Context, ip, token string, request backup.Request) (report backup.Report, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	body, _ := json.Marshal(request) // nothing in it can fail
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+servers.Address(ip, backup.Port), bytes.NewReader(body))
	if err != nil {
		return report, err
	}
	call.Header.Set("Authorization", "Bearer "+token)
	// A bare transport takes no proxy from the environment, and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(call)
	if err != nil {
		return report, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return report, fmt.Errorf("it gives the status %d", response.StatusCode)
	}
	return report, json.NewDecoder(io.LimitReader(response.Body, maxReport)).Decode(&report)
}
