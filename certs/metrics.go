package certs

import (
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// ExportValidity registers the metrics that describe source's certificate. Call it once.
func ExportValidity(source Source) {
	export := func(name, help string, of func(*x509.Certificate) time.Time) {
		opts := prometheus.GaugeOpts{Name: "valkey_operator_webhook_certificate_" + name + "_timestamp_seconds", Help: help}
		metrics.Registry.MustRegister(prometheus.NewGaugeFunc(opts, func() float64 {
			certificate, err := source.GetCertificate(&tls.ClientHelloInfo{})
			if err != nil {
				return 0
			}
			return float64(of(certificate.Leaf).Unix())
		}))
	}
	export("expiration", "When the certificate that this replica's webhooks serve expires; 0 while there is none.",
		func(leaf *x509.Certificate) time.Time { return leaf.NotAfter })
	export("not_before", "When the certificate that this replica's webhooks serve became valid; 0 while there is none.",
		func(leaf *x509.Certificate) time.Time { return leaf.NotBefore })
}
