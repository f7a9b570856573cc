package validation_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
)

var _ = Describe("Backups", func() {
	const storage = "storage: {s3: {bucket: backups, credentialsSecret: {name: s3}}}"
	build := func(spec string) conversion.Object { return admission.Valkey("", "replicas: 1, "+spec) }
	expect := func(old conversion.Object, spec, pattern string) {
		GinkgoHelper()
		admission.ExpectSaid(admission.SaidUnder("", admission.Review(old, build(spec))), pattern)
	}

	DescribeTable("to this storage draw", func(s3, pattern string) {
		if !strings.Contains(s3, "credentialsSecret") && !strings.Contains(s3, "podIdentity") {
			s3 += ", credentialsSecret: {name: s3}"
		}
		expect(nil, "backup: {continuous: true, storage: {s3: {"+s3+"}}}", pattern)
		expect(nil, "bootstrap: {recovery: {source: shop, storage: {s3: {"+s3+"}}}}", pattern)
	}, admission.DescribeSaid,
		Entry(nil, "bucket: a.b-c, prefix: /team a/é/, region: eu-west-1, endpoint: 'https://S3.example.com:9000/'", ""),
		Entry(nil, "bucket: abc, endpoint: 'http://[fd00::1]:9000', encryption: {type: KMS, kmsKeyID: k}", ""),
		Entry(nil, "bucket: abc, podIdentity: {serviceAccountName: backups}, caSecret: {name: ca}", ""),
		Entry(nil, "bucket: ab", "refuses InvalidStorage: .*bucket"),
		Entry(nil, "bucket: abc/shop", "refuses InvalidStorage: .*put a folder in prefix"),
		Entry(nil, "bucket: abc, prefix: a/../b", "refuses InvalidStorage: .*prefix"),
		Entry(nil, "bucket: abc, prefix: a//b", "refuses InvalidStorage: .*prefix"),
		Entry(nil, `bucket: abc, prefix: "a\n"`, "refuses InvalidStorage: .*prefix"),
		Entry(nil, "bucket: abc, region: eu west", "refuses InvalidStorage: .*region"),
		Entry(nil, "bucket: abc, endpoint: s3.example.com", "refuses InvalidStorage: .*endpoint: must be https://HOST"),
		Entry(nil, "bucket: abc, endpoint: 'https://s3.example.com/abc'", "refuses InvalidStorage: .*endpoint: must be"),
		Entry(nil, "bucket: abc, endpoint: 'https://me:secret@s3.example.com'", "refuses InvalidStorage: .*endpoint: must be"),
		Entry(nil, "bucket: abc, endpoint: 'https://s3.example.com:70000'", "refuses InvalidStorage: .*endpoint: must be"),
		Entry(nil, "bucket: abc, endpoint: 'https://'", "refuses InvalidStorage: .*endpoint: must be"),
		Entry(nil, "bucket: abc, credentialsSecret: null", "refuses InvalidStorage: .*no credentials are looked for unasked"),
		Entry(nil, "bucket: abc, credentialsSecret: {}", "refuses InvalidStorage: .*credentialsSecret.name"),
		Entry(nil, "bucket: abc, credentialsSecret: {name: s3}, podIdentity: {serviceAccountName: a}", "refuses InvalidStorage: .*not both"),
		Entry(nil, "bucket: abc, podIdentity: {serviceAccountName: default}", "refuses InvalidStorage: .*is that of the servers"),
		Entry(nil, "bucket: abc, endpoint: 'http://s3', caSecret: {name: ca}", "refuses InvalidStorage: .*has no effect"),
		Entry(nil, "bucket: abc, encryption: {type: AES256, kmsKeyID: k}", "refuses InvalidStorage: .*needs the type KMS"),
	)

	DescribeTable("with these settings draw", func(fields, pattern string) { expect(nil, "backup: {"+storage+", "+fields+"}", pattern) }, admission.DescribeSaid,
		Entry(nil, "schedule: '0 3 * * *', retention: 14d", ""),
		Entry(nil, "schedule: '@daily', retention: 36h", ""),
		Entry(nil, "schedule: 'CRON_TZ=Europe/Paris 0 3 29 2 *'", ""),
		Entry(nil, "continuous: false", "warns BackupsOnlyOnRequest"),
		Entry(nil, "schedule: '0 0 3 * * *'", "refuses InvalidBackup: .*schedule.*minute, hour"),
		Entry(nil, "schedule: '0 3 30 2 *'", "refuses InvalidBackup: .*no year has"),
		Entry(nil, "schedule: '@every 1s'", "refuses InvalidBackup: .*five fields"),
		Entry(nil, "schedule: 'TZ=UTC'", "refuses InvalidBackup: .*five fields"),
		Entry(nil, "schedule: 'CRON_TZ=Nowhere 0 3 * * *'", "refuses InvalidBackup: .*Nowhere"),
		Entry(nil, "continuous: true, retention: 0d", "refuses InvalidBackup: .*retention"),
		Entry(nil, "continuous: true, retention: 6m", "refuses InvalidBackup: .*retention"),
		Entry(nil, "continuous: true, resources: {requests: {cpu: 2}, limits: {cpu: 1}}", "refuses InvalidBackup: .*resources"),
		Entry(nil, "continuous: true, resources: {limits: {cpu: '1e999'}}", "refuses UnreadableSpec"),
		Entry(nil, "continuous: true, shedule: '@daily'", "refuses UnknownField: .*did you mean schedule"),
	)

	recovery := func(fields string) string { return "bootstrap: {recovery: {" + storage + ", " + fields + "}}" }
	DescribeTable("recovered like this draw", func(fields, pattern string) { expect(nil, recovery(fields), pattern) }, admission.DescribeSaid,
		Entry(nil, "source: shop/0b5c7a52-9f0e-4a53-8d53-0c1f6b8a7e11, backup: 20260301T030000.000Z-shop", ""),
		Entry(nil, "source: shop, targetTime: '2026-03-01T10:30:00.5+01:00'", ""),
		Entry(nil, "source: ''", "refuses InvalidRecovery: .*source"),
		Entry(nil, "source: shop/../cart", "refuses InvalidRecovery: .*source"),
		Entry(nil, "source: shop, backup: backups/b", "refuses InvalidRecovery: .*with no path"),
		Entry(nil, "source: shop, targetTime: '2026-03-01T09:30:00'", "refuses InvalidRecovery: .*with its zone"),
		Entry(nil, "source: shop, targetTime: '0001-01-01T00:00:00Z'", "refuses InvalidRecovery: .*targetTime"),
		Entry(nil, "source: shop, backup: b, targetTime: '2026-03-01T09:30:00Z'", "refuses InvalidRecovery: .*keep one"),
	)

	It("keep their bootstrap until it is done", func() {
		stored := build(recovery("source: shop"))
		expect(stored, recovery("source: shop, resources: {requests: {memory: 1Gi}}"), "")
		expect(stored, recovery("source: cart"), "refuses BootstrapChanged: .*cannot be added or changed")
		expect(stored, "paused: false", "refuses BootstrapChanged: .*before the recovery is complete")
		stored["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Recovered", "status": "True"}}}
		expect(stored, "paused: false", "")
		expect(stored, recovery("source: cart"), "refuses BootstrapChanged")
	})
})
