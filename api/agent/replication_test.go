package agent_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
)

func TestAgent(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Agent contract")
}

var _ = Describe("A DataStatus", func() {
	It("is read back with any flags, and has only a host name's characters", func() {
		for bits := range 1 << 6 {
			status := agent.DataStatus{Term: 7, Offset: 1 << 62, Live: bits&1 > 0, Final: bits&2 > 0, Alone: bits&4 > 0, Emptied: bits&8 > 0, Stopping: bits&16 > 0, PowerCut: bits&32 > 0}
			read, ok := agent.ParseDataStatus(status.String())
			Expect(ok).To(BeTrue())
			Expect(read).To(Equal(status))
			Expect(status.String()).To(MatchRegexp(`^[a-z0-9.-]+$`))
		}
	})

	It("keeps its spelling, and passes over a later agent's flags", func() {
		status := agent.DataStatus{Term: 3, Offset: 40, Live: true, Final: true, Alone: true, Emptied: true, Stopping: true, PowerCut: true}
		Expect(status.String()).To(Equal("3.40.-lfaesp"))
		read, _ := agent.ParseDataStatus("3.40.-lxfaespz")
		Expect(read).To(Equal(status))
	})

	DescribeTable("is not read from other text", func(text string) {
		status, ok := agent.ParseDataStatus(text)
		Expect(ok).To(BeFalse())
		Expect(status).To(BeZero())
	}, Entry(nil, ""), Entry(nil, "3"), Entry(nil, "3.-l"), Entry(nil, "3.4."), Entry(nil, "leaf"))
})

var _ = Describe("A PrimaryConfig", func() {
	DescribeTable("keeps its spelling", func(config agent.PrimaryConfig, text string) {
		Expect(config.String()).To(Equal(text))
		Expect(agent.ParsePrimaryConfig(text)).To(Equal(config))
	},
		Entry(nil, agent.PrimaryConfig{Term: 1}, "1.-"),
		Entry(nil, agent.PrimaryConfig{Term: 12, Fence: true}, "12.-f"),
		Entry(nil, agent.PrimaryConfig{Term: 3, Alone: true}, "3.-a"),
	)

	DescribeTable("is not read from other text", func(text string) {
		Expect(agent.ParsePrimaryConfig(text)).To(BeZero())
	}, Entry(nil, ""), Entry(nil, "3"), Entry(nil, "cache.example"), Entry("a host name that starts with a number", "3.cafe.example"))
})
