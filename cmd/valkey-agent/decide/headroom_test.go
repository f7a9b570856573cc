package decide

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A server with little headroom", func(freeMiB, purgeableMiB, unwrittenMiB int, purges, awaitsDisk bool) {
	h := Headroom{Memory{Limit: 256 * mebibyte, Free: int64(freeMiB) * mebibyte}, int64(purgeableMiB) * mebibyte, int64(unwrittenMiB) * mebibyte}
	Expect([]bool{h.Purges(), h.AwaitsDisk()}).To(Equal([]bool{purges, awaitsDisk}))
},
	Entry("is left alone if data takes the memory", 5, 1, 1, false, false),
	Entry("returns what it has freed", 24, 8, 0, true, false),
	Entry("may buffer writes for the disk outside the reserve", 24, 0, 8, false, false),
	Entry("waits for the disk within the reserve", 12, 0, 8, false, true),
)

var _ = DescribeTable("An append-only file", func(sizeMiB, baseMiB, percentage int, near bool) {
	file := AppendOnlyFile{Size: int64(sizeMiB) * mebibyte, BaseSize: int64(baseMiB) * mebibyte, RewriteMinSize: 64 * mebibyte, RewritePercentage: int64(percentage)}
	Expect(file.NearRewrite()).To(Equal(near))
},
	Entry("is not near its rewrite halfway", 150, 100, 100, false),
	Entry("is near it before the server would begin", 180, 100, 100, true),
	Entry("is never near it right after one", 100, 100, 1, false),
	Entry("waits for the least size", 40, 1, 100, false),
	Entry("is near the least size", 60, 1, 100, true),
	Entry("is left alone where rewrites are off", 900, 100, 0, false),
)
