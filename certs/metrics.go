package certs

import (
	"crypto/tls"
	"crypto/x509"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var measured atomic.Pointer[Source]

func init() {
	metrics.Registry.MustRegister(
		timestamp("expiration", "When the certificate that this replica's webhooks serve expires; 0 while there is none.",
			func(leaf *x509.Certificate) time.Time { return leaf.NotAfter }),
		timestamp("not_before", "When the certificate that this replica's webhooks serve became valid; 0 while there is none.",
			func(leaf *x509.Certificate) time.Time { return leaf.NotBefore }),
	)
}

// ExportValidity makes source the one whose certificate the webhook certificate metrics describe.
func ExportValidity(source Source) { measured.Store(&source) }

func timestamp(name, help string, of func(*x509.Certificate) time.Time) prometheus.GaugeFunc {
	opts := prometheus.GaugeOpts{Name: "valkey_operator_webhook_certificate_" + name + "_timestamp_seconds", Help: help}
	return prometheus.NewGaugeFunc(opts, func() float64 {
		source := measured.Load()
		if source == nil {
			return 0
		}
		certificate, err := (*source).GetCertificate(&tls.ClientHelloInfo{})
		if err != nil {
			return 0
		}
		return float64(of(certificate.Leaf).Unix())
	})
}
