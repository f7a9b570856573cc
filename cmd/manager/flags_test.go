package main

import (
	"flag"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/certs"
)

func TestManager(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "manager")
}

func parse(line string) (*options, error) {
	flags := flag.NewFlagSet("manager", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return parseFlags(flags, strings.Fields(line))
}

var _ = Describe("flags", func() {
	It("takes all of upstream's", func() {
		opts, err := parse(`--watch-namespace=a --watch-namespace=b,a --leader-elect --metrics-bind-address=:8443
			--metrics-secure --health-probe-bind-address=:1 --enable-http2
			--webhook-cert-path=/w --webhook-cert-name=w.crt --webhook-cert-key=w.key
			--metrics-cert-path=/m --metrics-cert-name=m.crt --metrics-cert-key=m.key
			--zap-devel --zap-encoder=json --zap-log-level=debug --zap-stacktrace-level=panic --zap-time-encoding=iso8601`)
		Expect(err).NotTo(HaveOccurred())
		Expect(opts.watchNamespaces).To(Equal([]string{"a", "b"}))
		Expect(opts.webhookCertMode).To(Equal(certs.ModeFiles))
		Expect(opts.webhookCert.keyFile()).To(Equal("/w/w.key"))
		Expect(opts.metricsCert.certFile()).To(Equal("/m/m.crt"))
	})

	It("needs nothing else installed by default", func() {
		opts, err := parse("")
		Expect(err).NotTo(HaveOccurred())
		Expect(opts.webhookCertMode).To(Equal(certs.ModeSelfManaged))
	})

	DescribeTable("refuses, and says what to do", func(line, says string) {
		_, err := parse(line)
		Expect(err).To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, "--webhook-cert-mode=auto", "use cert-manager, self-managed or files"),
		Entry(nil, "--webhook-cert-mode=files", "needs --webhook-cert-path"),
		Entry(nil, "--webhook-cert-mode=cert-manager --webhook-cert-path=/w", "remove one"),
		Entry(nil, "--metrics-secure=false --metrics-cert-path=/m", "remove one"),
		Entry(nil, "--watch-namespace=a,", "not a namespace name"),
		Entry(nil, "--webhook-bind-address=9443", "HOST:PORT"),
		Entry(nil, "--shutdown-delay=-1s", "0 or more"),
		Entry(nil, "--leader-elect false", "--name=value"),
	)
})
