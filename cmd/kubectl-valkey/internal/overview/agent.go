package overview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

const (
	agentTimeout = 2 * time.Second
	maxStateSize = 64 << 10
)

// askAgent reads a member's state through the API server's pod proxy, or says why it cannot.
func askAgent(ctx context.Context, client *live.Client, member Member) (*agent.State, string) {
	pod := member.Pod
	switch {
	case pod == nil:
		return nil, "there is no pod"
	case pod.Status.PodIP == "":
		return nil, "the pod has not started"
	case podstate.Revision(pod) == "":
		return nil, "another operator made the pod, so it has no agent until it rolls"
	}
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	body, err := client.Kubernetes.CoreV1().RESTClient().Get().Namespace(pod.Namespace).
		Resource("pods").Name(fmt.Sprintf("%s:%d", pod.Name, agent.ProbePort)).SubResource("proxy").Suffix(agent.StatePath).
		SetHeader(agent.UIDHeader, string(member.Node.UID)).MaxRetries(0).Stream(ctx)
	if err != nil {
		return nil, whyNoAnswer(err)
	}
	defer body.Close()
	return readState(body, member.Node.Name)
}

func readState(body io.Reader, node string) (*agent.State, string) {
	var state agent.State
	switch err := json.NewDecoder(io.LimitReader(body, maxStateSize)).Decode(&state); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, whyNoAnswer(err)
	case err != nil:
		return nil, "the answer was not an agent's"
	case state.Name != node:
		return nil, "another pod answers at the pod's address"
	}
	return &state, ""
}

// whyNoAnswer leaves out names and addresses, so that pods with one cause are reported together.
func whyNoAnswer(err error) string {
	// The API server answers with a Status. Any other body is the agent's own.
	fromAgent := apierrors.IsUnexpectedServerError(err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("no answer in %s; the pod's node may be down, or a NetworkPolicy or firewall may keep the API server from port %d", agentTimeout, agent.ProbePort)
	case apierrors.IsNotFound(err) && fromAgent:
		return "the pod's agent is from an older release; it is replaced at the next roll"
	case apierrors.IsNotFound(err):
		return "there is no pod"
	case apierrors.IsServiceUnavailable(err) && fromAgent:
		return "the server does not answer its agent"
	case apierrors.IsServiceUnavailable(err), strings.Contains(err.Error(), "error trying to reach service"):
		return fmt.Sprintf("the API server cannot connect to port %d of the pod", agent.ProbePort)
	case apierrors.IsBadRequest(err):
		return "the API server will not proxy to the pod: " + err.Error()
	}
	return explain(err, "get pods/proxy")
}
