package sim

import (
	"slices"
	"strconv"

	"valkey.io/valkey-operator/controllers/plan"
)

// ask sets the annotation valkey.io/failover to a new value.
func (w *platform) ask(name string) {
	w.desired.Request = &plan.Request{Member: name, Token: strconv.Itoa(w.now)}
	w.failedHandOvers, w.lastRequested, w.everRequested = 0, name, append(w.everRequested, name)
	w.event("request", name)
}

// takeAnswer judges and stores what a pass says to the request that it read.
func (w *platform) takeAnswer(read plan.Desired, observed plan.Observed, next plan.Plan, leads func(*member) bool) {
	quiet := len(next.Actions)+len(next.Findings) == 0
	switch asked, answer := read.Request, next.Answer; {
	case asked == nil && answer != nil:
		w.fail(AnswersOnce, "%+v answers no request", *answer)
	case asked == nil:
		return
	case answer == nil && len(next.Findings) == 0:
		w.fail(AnswersOnce, "the request for %s is open, and nothing says so", asked.Member)
	case answer == nil:
		return
	case answer.Refusal == "":
		if m := w.member(asked.Member); m != nil && !leads(m) {
			w.fail(AnswersOnce, "%s is said to be the primary", asked.Member)
		}
		w.event("request granted", asked.Member)
	// The operator gives a request up after three attempts, whatever the servers are like by then.
	case quiet && w.failedHandOvers < 3 && slices.ContainsFunc(observed.Members, func(m plan.Member) bool { return m.Name == asked.Member }):
		w.fail(AnswersOnce, "all is well, and yet: %s", answer.Refusal)
	default:
		w.event("request refused", answer.Refusal)
	}
	if w.desired.Request == read.Request {
		w.desired.Request = nil
	}
}

func (w *platform) checkAnswered() {
	if w.desired.Request != nil {
		w.fail(AnswersOnce, "the request for %s was never answered", w.desired.Request.Member)
	}
}
