package nodeset

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestStopwatchStartsOverAfterABreak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watch Stopwatch
		var seconds []float64
		for _, holds := range []bool{false, true, true, false, true} {
			watch.Note(holds)
			time.Sleep(time.Second)
			seconds = append(seconds, watch.Elapsed().Seconds())
		}
		NewWithT(t).Expect(seconds).To(Equal([]float64{0, 1, 2, 0, 1}))
	})
}
