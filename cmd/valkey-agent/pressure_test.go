package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const mebibyte = 1 << 20

func forking(freeMiB int64, progress float64) pressure {
	return pressure{memory: memory{limit: 256 * mebibyte, free: freeMiB * mebibyte}, forked: true, progress: progress}
}

func (p pressure) buffering(percent int64) pressure {
	p.buffered, p.bufferLimit = percent, 100
	return p
}

func (p pressure) stalling() pressure {
	p.stalled = true
	return p
}

var _ = DescribeTable("Memory pressure", func(p pressure, want relief) { Expect(p.relief()).To(Equal(want)) },
	Entry("leaves a fork with room alone", forking(40, 0), reliefNone),
	Entry("pauses writes early in a fork", forking(24, 0.1), reliefPause),
	Entry("lets them on as the fork comes along", forking(24, 0.9), reliefNone),
	Entry("pauses them for longer once the reserve is touched", forking(12, 0.9), reliefLongPause),
	Entry("ends a fork just before the kernel would", forking(3, 0.9), reliefAbandon),
	Entry("ends a fork that keeps writes waiting and gets nowhere", forking(24, 0.1).stalling(), reliefAbandon),
	Entry("never pauses writes for memory that no fork takes", pressure{memory: memory{limit: 256 * mebibyte}, progress: 1}, reliefNone),
	Entry("pauses writes before a full sync outgrows its buffer", forking(50, 0).buffering(60), reliefPause),
	Entry("hands that buffer out as the sync comes along", forking(50, 0.9).buffering(60), reliefNone),
	Entry("leaves a stalled replica to the server's own limit", forking(50, 0).buffering(90).stalling(), reliefNone),
)
