package decide

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const mebibyte = 1 << 20

func forking(freeMiB int64, progress float64) Pressure {
	return Pressure{Memory: Memory{Limit: 256 * mebibyte, Free: freeMiB * mebibyte}, Forked: true, Progress: progress}
}

func (p Pressure) buffering(percent int64) Pressure {
	p.Buffered, p.BufferLimit = percent, 100
	return p
}

func (p Pressure) stalling() Pressure {
	p.Stalled = true
	return p
}

var _ = DescribeTable("Memory pressure", func(p Pressure, want Relief) { Expect(p.Relief()).To(Equal(want)) },
	Entry("leaves a fork with room alone", forking(40, 0), ReliefNone),
	Entry("pauses writes early in a fork", forking(24, 0.1), ReliefPause),
	Entry("lets them on as the fork comes along", forking(24, 0.9), ReliefNone),
	Entry("pauses them for longer once the reserve is touched", forking(12, 0.9), ReliefLongPause),
	Entry("ends a fork just before the kernel would", forking(3, 0.9), ReliefAbandon),
	Entry("ends a fork that keeps writes waiting and gets nowhere", forking(24, 0.1).stalling(), ReliefAbandon),
	Entry("never pauses writes for memory that no fork takes", Pressure{Memory: Memory{Limit: 256 * mebibyte}, Progress: 1}, ReliefNone),
	Entry("pauses writes before a full sync outgrows its buffer", forking(50, 0).buffering(60), ReliefPause),
	Entry("hands that buffer out as the sync comes along", forking(50, 0.9).buffering(60), ReliefNone),
	Entry("leaves a stalled replica to the server's own limit", forking(50, 0).buffering(90).stalling(), ReliefNone),
)
