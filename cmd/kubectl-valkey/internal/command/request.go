package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
)

// waitFlags say whether, and for how long, a command waits for the operator.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) bind(command *cobra.Command, wait bool, timeout time.Duration) {
	command.Flags().BoolVar(&f.wait, "wait", wait, "wait for the outcome")
	command.Flags().DurationVar(&f.timeout, "timeout", timeout, "how long to wait; 0 is without limit")
	command.PreRunE = f.check
}

func (f *waitFlags) check(command *cobra.Command, _ []string) error {
	switch {
	case f.timeout < 0:
		return fmt.Errorf("--timeout is %s; give a time such as 90s, or 0 for no limit", f.timeout)
	case !f.wait && command.Flags().Changed("timeout"):
		return errors.New("--timeout has no effect unless the command waits; add --wait")
	}
	return nil
}

// request is an annotation's value, with which a command has asked the operator for something. One that made an object has no key.
type request struct {
	set        v1alpha2.NodeSet
	key, value string
}

// findActive refuses an object on which the operator would not act now, since the request would surprise someone later.
func (c *connection) findActive(command *cobra.Command, args []string) (*session, v1alpha2.NodeSet, error) {
	s, set, err := c.find(command, args)
	switch {
	case err != nil:
	case set.GetDeletionTimestamp() != nil:
		err = refuse(command, "%s is being deleted", live.Name(set))
	case isPaused(set):
		err = refuse(command, "%s is paused; run kubectl valkey resume %[1]s -n %s first", live.Name(set), set.GetNamespace())
	}
	return s, set, err
}

// ask makes a request. It ends the value with the time, since the operator acts only on a value that it has not seen.
func (s *session) ask(command *cobra.Command, set v1alpha2.NodeSet, key, prefix string) (request, error) {
	r := request{set, key, prefix + time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")}
	err := s.Set(command.Context(), set, live.Annotation(key), r.value)
	if err == nil {
		warnOfAppliers(command, set, live.Annotation(key), r.value, "bring back the old value, which counts as a new request")
	}
	return r, err
}

// progress says whether a request is done, and otherwise what it waits for.
type progress func(context.Context, v1alpha2.NodeSet) (done bool, waitingFor string, err error)

// await polls until a request is done, and returns the object as it then is. It prints each new thing that
// is waited for. A failed read is tried again, since the request goes on without this plugin.
func (f *waitFlags) await(command *cobra.Command, s *session, r request, interval time.Duration, check progress) (v1alpha2.NodeSet, error) {
	ctx := command.Context()
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	last := "the operator has not taken it up"
	for {
		var done bool
		var waitingFor string
		set, err := s.Reread(ctx, r.set)
		if err == nil {
			done, waitingFor, err = check(ctx, set)
		}
		switch {
		case done:
			return set, nil
		case errors.Is(err, live.ErrDeleted):
			return nil, refuse(command, "%s was deleted", live.Name(r.set))
		case apierrors.IsForbidden(err):
			return nil, fmt.Errorf("the request was made, but its outcome cannot be read: %w", err)
		case err != nil && ctx.Err() == nil:
			waitingFor = err.Error()
		case err == nil && set.GetAnnotations()[r.key] != r.value:
			return nil, refuse(command, "someone changed the annotation %s before the request was done; kubectl valkey status shows where things stand", r.key)
		}
		if waitingFor != "" && waitingFor != last {
			last = waitingFor
			remark(command, "waiting: %s", last)
		}
		if !sleep(ctx, interval) {
			return nil, r.timedOut(command, f.timeout, last)
		}
	}
}

func (r request) timedOut(command *cobra.Command, timeout time.Duration, waitingFor string) error {
	code := refuse(command, "not done after %s: %s", timeout, waitingFor)
	remark(command, "the request stands; kubectl valkey status %s -n %s shows its progress", live.Name(r.set), r.set.GetNamespace())
	// The restart annotation is part of the pod template, so removing it would roll the pods again.
	if r.key == v1alpha2.AnnotationFailover {
		remark(command, "unless it has begun, this withdraws it: kubectl annotate %s -n %s %s-", live.Name(r.set), r.set.GetNamespace(), r.key)
	}
	return code
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// activity is what the status says that the operator is doing; empty when that is nothing.
func activity(set v1alpha2.NodeSet) string {
	switch summary := set.Summary(); {
	case isPaused(set):
		return "it is paused"
	case summary.State != v1alpha2.StateReady && summary.Reason != "":
		return summary.Reason + ": " + summary.Message
	}
	return ""
}
