package certs

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The keys of the self-managed Secret, beside tls.crt and tls.key.
const (
	keyBundle      = "ca.crt"
	keySignerCert  = "signer.crt"
	keySignerKey   = "signer.key"
	keyNextCert    = "next-signer.crt"
	keyNextKey     = "next-signer.key"
	keyPublishedAt = "published-at"
)

// authority is the self-managed state that all replicas share through one Secret.
//
// A CA is replaced in steps, so that the API server trusts whatever any replica serves:
// the next CA joins the bundle; the bundle is published; after the overlap the next CA
// starts to sign; the old one leaves the bundle when it expires.
type authority struct {
	trusted               bundle
	signer, next, serving *keyPair
	// publishedAt is when every caller was first seen to hold all of trusted; zero until then.
	publishedAt time.Time
}

// decodeAuthority leaves out whatever is damaged or expired, for advance to replace.
func decodeAuthority(data map[string][]byte, now time.Time) authority {
	parseCA := func(cert, key string) *keyPair {
		if pair := parseKeyPair(data[cert], data[key], now); pair != nil && pair.Leaf.IsCA {
			return pair
		}
		return nil
	}
	publishedAt, _ := time.Parse(time.RFC3339Nano, string(data[keyPublishedAt]))
	return authority{
		trusted:     parseBundle(data[keyBundle]).unexpired(now),
		signer:      parseCA(keySignerCert, keySignerKey),
		next:        parseCA(keyNextCert, keyNextKey),
		serving:     parseKeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], now),
		publishedAt: publishedAt,
	}
}

func (a *authority) encode() map[string][]byte {
	data := map[string][]byte{
		keyBundle:               a.trusted.encode(),
		keySignerCert:           a.signer.certPEM,
		keySignerKey:            a.signer.keyPEM,
		corev1.TLSCertKey:       a.serving.certPEM,
		corev1.TLSPrivateKeyKey: a.serving.keyPEM,
	}
	if a.next != nil {
		data[keyNextCert], data[keyNextKey] = a.next.certPEM, a.next.keyPEM
	}
	if !a.publishedAt.IsZero() {
		data[keyPublishedAt] = []byte(a.publishedAt.UTC().Format(time.RFC3339Nano))
	}
	return data
}

func (a *authority) publishedFor(duration time.Duration, now time.Time) bool {
	return !a.publishedAt.IsZero() && now.Sub(a.publishedAt) >= duration
}

// advance takes every step that is due. Afterwards there is a signer and a serving pair.
func (a *authority) advance(opts Options, now time.Time) error {
	var err error
	if a.next == nil && (a.signer == nil || a.signer.due(opts.CAValidity, now)) {
		if a.next, err = newCA(opts.CAValidity, now); err != nil {
			return err
		}
	}
	for _, ca := range []*keyPair{a.signer, a.next} {
		if ca != nil && !a.trusted.has(ca.Leaf) {
			a.trusted, a.publishedAt = a.trusted.with(ca.Leaf), time.Time{}
		}
	}
	if a.next != nil && (a.signer == nil || a.publishedFor(opts.Overlap, now)) {
		a.signer, a.next = a.next, nil
	}
	if a.needsServingPair(opts, now) {
		a.serving, err = newServingPair(a.signer, opts.dnsName(), opts.Validity, now)
	}
	return err
}

func (a *authority) needsServingPair(opts Options, now time.Time) bool {
	if a.serving == nil || a.serving.Leaf.VerifyHostname(opts.dnsName()) != nil ||
		a.serving.Leaf.CheckSignatureFrom(a.signer.Leaf) != nil {
		return true
	}
	// One that ends with its CA gains nothing from a renewal.
	return a.serving.due(opts.Validity, now) && a.serving.Leaf.NotAfter.Before(a.signer.Leaf.NotAfter)
}
