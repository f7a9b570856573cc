// Package eviction is how the eviction webhook asks a set's reconciler whether a pod may go. Any replica of
// the operator serves the webhook and only the leader plans, so the question and the answer are annotations of the pod.
package eviction

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	annotationRequest = "valkey.io/eviction-request"
	annotationAnswer  = "valkey.io/eviction-answer"

	// requestLife outlasts the pause between two tries of kubectl drain and of the autoscalers.
	requestLife = time.Minute
	// consentLife is how long the API server has to start an eviction that was admitted.
	consentLife = 10 * time.Second
)

// Answer is the reconciler's reply to one request.
type Answer struct {
	// Request is the time of the request that is answered, and Time that of the answer.
	Request time.Time `json:"request"`
	Time    time.Time `json:"time"`
	// Refusal is what the eviction waits for; empty if the pod may go.
	Refusal string `json:"refusal,omitempty"`
}

// State is what a pod's annotations say.
type State struct {
	// Request is the time of the latest request; zero if there is none.
	Request time.Time
	// Answer is nil until that request has one.
	Answer *Answer
}

// Of reads a pod, which may be nil. Annotations that cannot be read are as none.
func Of(pod *corev1.Pod) (state State) {
	if pod == nil {
		return state
	}
	state.Request, _ = time.Parse(time.RFC3339Nano, pod.Annotations[annotationRequest])
	var answer Answer
	if json.Unmarshal([]byte(pod.Annotations[annotationAnswer]), &answer) == nil && answer.Request.Equal(state.Request) {
		state.Answer = &answer
	}
	return state
}

// Admitted reports a request that has the reconciler's consent.
func (s State) Admitted() bool { return s.Answer != nil && s.Answer.Refusal == "" }

// Wanted reports a request that is recent, and still waits for consent.
func (s State) Wanted() bool { return !s.Admitted() && time.Since(s.Request) < requestLife }

// Imminent reports a pod that may be evicted at any moment.
func (s State) Imminent() bool { return s.Admitted() && time.Since(s.Answer.Time) < consentLife }

// Reusable reports a consent that still leaves the API server time to start the eviction while it is Imminent.
func (s State) Reusable() bool { return s.Admitted() && time.Since(s.Answer.Time) < consentLife/2 }

// Ask is the merge patch that makes a request.
func Ask(at time.Time) []byte { return patch(annotationRequest, at.UTC().Format(time.RFC3339Nano)) }

// Reply is the merge patch that answers the request.
func (s State) Reply(refusal string) []byte {
	answer, _ := json.Marshal(Answer{Request: s.Request, Time: time.Now().UTC(), Refusal: refusal}) // times and a string always encode
	return patch(annotationAnswer, string(answer))
}

func patch(annotation, value string) []byte {
	text, _ := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]string{annotation: value}}}) // strings always encode
	return text
}
