package config

import (
	"regexp"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/agent"
)

var (
	tls13Suites = []string{
		"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256", "TLS_AES_128_CCM_SHA256", "TLS_AES_128_CCM_8_SHA256",
	}
	// usualCiphers are entries that select a cipher in every OpenSSL.
	usualCiphers = regexp.MustCompile(`^(ALL|HIGH|(ECDHE?|EECDH)(\+(AESGCM|CHACHA20|AES|AES128|AES256))?|` +
		`ECDHE-(RSA|ECDSA)-(AES128-GCM-SHA256|AES256-GCM-SHA384|CHACHA20-POLY1305))$`)
	cipherEntry = regexp.MustCompile(`^([!+-]?[A-Za-z0-9][A-Za-z0-9.-]*(\+[A-Za-z0-9][A-Za-z0-9.-]*)*|@STRENGTH|@SECLEVEL=[0-5])$`)
)

// tlsObstacle covers what the server reads only when TLS is on.
func tlsObstacle(name, value string) obstacle {
	switch name {
	case "tls-protocols":
		return tlsProtocolsObstacle(value)
	case "tls-ciphersuites":
		// OpenSSL passes over names that it does not know, as long as one is left.
		suites := strings.Split(value, ":")
		if !slices.ContainsFunc(suites, func(suite string) bool { return slices.Contains(tls13Suites, strings.TrimSpace(suite)) }) {
			return stops("names no TLS 1.3 suite; join some of %s with colons, and put older ciphers in tls-ciphers", strings.Join(tls13Suites[:3], ", "))
		}
	case "tls-ciphers":
		ciphers := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(":, ;", r) })
		if !slices.ContainsFunc(ciphers, func(cipher string) bool { return !slices.Contains(tls13Suites, cipher) }) {
			return stops("names no cipher of TLS 1.2; put TLS 1.3 suites in tls-ciphersuites")
		}
		selects := ciphers[0] == "DEFAULT" && value[0] == 'D' || slices.ContainsFunc(ciphers, usualCiphers.MatchString)
		if !selects || slices.ContainsFunc(ciphers, func(cipher string) bool { return !cipherEntry.MatchString(cipher) }) {
			return mayStop("the server will not start unless OpenSSL can read this and finds a cipher; try it with `openssl ciphers` in the image")
		}
	case "tls-client-cert-file", "tls-client-key-file", "tls-dh-params-file", "tls-ca-cert-dir":
		return mayStop("the server will not start unless it can read this; the keys of the certificate's Secret are the files of %s", agent.TLSDir)
	}
	return obstacle{}
}

func tlsProtocolsObstacle(value string) obstacle {
	modern := false
	for protocol := range strings.SplitSeq(strings.ToLower(value), " ") {
		switch protocol {
		case "tlsv1.2", "tlsv1.3":
			modern = true
		case "tlsv1", "tlsv1.1":
		default:
			return stops(`must be some of TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3 with one space between them, such as "TLSv1.2 TLSv1.3"`)
		}
	}
	if !modern {
		return stops("would shut out the operator, which needs TLSv1.2 or TLSv1.3; add one of them")
	}
	return obstacle{}
}
