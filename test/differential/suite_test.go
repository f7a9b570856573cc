package differential

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

func TestDifferential(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Differential")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func binaries() []string {
	return filepath.SplitList(cmp.Or(os.Getenv("VALKEY_SERVERS"), "valkey-server"))
}

func setting(variable string, fallback int) int {
	GinkgoHelper()
	return must(strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(fallback))))
}

// dice are the seeded source of every choice.
type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(uint64(setting("DIFFERENTIAL_SEED", 1)), 0))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// recase sometimes changes the case of a word.
func (d dice) recase(word string) string {
	if word == "" || !d.oneIn(6) {
		return word
	}
	return pick(d, strings.ToUpper(word), strings.ToUpper(word[:1])+word[1:])
}

// slip drops, doubles or inserts one character.
func (d dice) slip(text string, strays ...string) string {
	runes := []rune(text)
	if len(runes) == 0 {
		return pick(d, strays...)
	}
	i := d.IntN(len(runes))
	before, at, after := string(runes[:i]), string(runes[i]), string(runes[i+1:])
	return pick(d, before+after, before+at+at+after, before+pick(d, strays...)+at+after, text+pick(d, strays...))
}

func newCluster(version string) *v1alpha2.ValkeyCluster {
	return &v1alpha2.ValkeyCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: conversion.V1alpha2, Kind: v1alpha2.KindValkeyCluster},
		ObjectMeta: metav1.ObjectMeta{Name: "c", Namespace: "default"},
		Spec: v1alpha2.ValkeyClusterSpec{
			Shards: 3, Replicas: ptr.To[int32](1), ServerSpec: v1alpha2.ServerSpec{Image: "valkey/valkey:" + version},
		},
	}
}

// review is admission's verdict on creating an object.
func review(object any) (validation.Verdict, error) {
	decoded, err := conversion.From(object)
	if err != nil {
		return validation.Verdict{}, err
	}
	return validation.Review(validation.Write{Object: decoded})
}

// tally counts how the two verdicts compare.
type tally struct {
	outcomes      map[string]int
	disagreements []string
}

const (
	bothAccept = "both accept"
	bothRefuse = "both refuse"
)

// record takes one case. policyOf names the documented policy behind a refusal, or returns "".
// foreseen names the warning that told of a failure which cannot be known offline, or is "".
func (t *tally) record(input any, verdict validation.Verdict, failure error, policyOf func(validation.Fault) string, foreseen string) {
	if t.outcomes == nil {
		t.outcomes = map[string]int{}
	}
	disagree := func(kind string, cause any) {
		t.outcomes[kind]++
		t.disagreements = append(t.disagreements, fmt.Sprintf("%s: %s\n\t%v", kind, must(json.Marshal(input)), cause))
	}
	switch accepted := len(verdict.Refused) == 0; {
	case accepted && failure == nil:
		t.outcomes[bothAccept]++
	case accepted && foreseen != "":
		t.outcomes["fails on this machine, as warned: "+foreseen]++
	case accepted:
		disagree("FALSE ACCEPT", failure)
	case failure != nil:
		t.outcomes[bothRefuse]++
	default:
		if i := slices.IndexFunc(verdict.Refused, func(f validation.Fault) bool { return policyOf(f) == "" }); i >= 0 {
			disagree("FALSE REFUSAL", verdict.Refused[i])
		} else {
			t.outcomes["refused by policy: "+policyOf(verdict.Refused[0])]++
		}
	}
}

// conclude also fails a run in which one of the two sides of the comparison was hardly tried.
func (t *tally) conclude(title string, cases int) {
	GinkgoHelper()
	var report strings.Builder
	for _, outcome := range slices.Sorted(maps.Keys(t.outcomes)) {
		fmt.Fprintf(&report, "\n%6d %s", t.outcomes[outcome], outcome)
	}
	AddReportEntry(fmt.Sprintf("%d %s", cases, title), report.String())
	if len(t.disagreements) > 0 {
		Fail(strings.Join(t.disagreements[:min(40, len(t.disagreements))], "\n"))
	}
	Expect(t.outcomes[bothAccept]).To(BeNumerically(">", cases/5))
	Expect(t.outcomes[bothRefuse]).To(BeNumerically(">", cases/5))
}
