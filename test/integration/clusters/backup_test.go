package clusters_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// No Deployment gets a pod here, so these specs show what holds while an archiver or a recovery does not run.
var _ = Describe("Backups", func() {
	const storage = "storage: {s3: {bucket: backups, credentialsSecret: {name: s3}}}"
	// admitted sends a Deployment's pod to the API server, in a namespace of the restricted level.
	admitted := func(ctx SpecContext, s site, name string) error {
		deployment, err := find[appsv1.Deployment](ctx, s, name)
		if err != nil {
			return err
		}
		return server.Client.Create(ctx, &corev1.Pod{ObjectMeta: s.named(name), Spec: deployment.Spec.Template.Spec}, client.DryRunAll)
	}

	It("say what they wait for in whatever order they are applied, and leave nothing when they are turned off", func(ctx SpecContext) {
		s := newSite(ctx)
		Expect(server.Client.Create(ctx, s.asWritten("ValkeyBackup", "b", "spec: {target: {kind: Valkey, name: kv}, retention: 1d}"))).To(MatchError(ContainSubstring("unknown field")))
		Expect(server.Client.Create(ctx, s.asWritten("ValkeyBackup", "b", "spec: {target: {kind: Valkey, name: kv}}"))).To(Succeed())
		waitsFor := func(reason string) {
			GinkgoHelper()
			Eventually(func() *v1alpha2.ValkeyBackup { return get[v1alpha2.ValkeyBackup](ctx, s, "b") }).Should(And(
				HaveField("Status.State", v1alpha2.BackupPending), haveCondition(v1alpha2.ConditionReconciling, metav1.ConditionTrue, withReason(reason))))
		}
		waitsFor("TargetMissing")
		Expect(server.Client.Create(ctx, s.manifest("Valkey", "kv", "spec: {}"))).To(Succeed())
		s.awaitHealthy(ctx)
		waitsFor("NoStorage")

		pod := s.pod(ctx, "kv-0")
		users := func() (string, error) { return loopback.Ask(pod.Status.PodIP, "ACL", "USERS") }
		s.patchInstance(ctx, "spec: {backup: {continuous: true, "+storage+"}}")
		waitsFor("WaitingForPod")
		Expect(admitted(ctx, s, "valkey-kv-archiver")).To(Succeed())
		Eventually(func() *v1alpha2.BackupStatus { return s.awaitHealthy(ctx).Backup }).Should(HaveField("Source", "kv/"+string(s.instance(ctx).UID)))
		Expect(users()).To(ContainSubstring(backup.ArchiverUser))

		s.patchInstance(ctx, "spec: {backup: null}")
		Eventually(func() *v1alpha2.BackupStatus { return s.awaitHealthy(ctx).Backup }).Should(BeNil())
		Expect(find[appsv1.Deployment](ctx, s, "valkey-kv-archiver")).Error().To(MatchError(ContainSubstring("not found")))
		Expect(find[corev1.Secret](ctx, s, "valkey-kv-archiver")).Error().To(MatchError(ContainSubstring("not found")))
		Expect(users()).NotTo(ContainSubstring(backup.ArchiverUser))
		Expect(s.pod(ctx, "kv-0").UID).To(Equal(pod.UID))
	})

	It("keep even an open cluster closed, not Ready and with no archiver until its recovery is complete", func(ctx SpecContext) {
		s := newSite(ctx)
		s.create(ctx, "{shards: 1, backup: {continuous: true, "+storage+"}, bootstrap: {recovery: {source: shop, "+storage+"}}}")
		Eventually(func() *v1alpha2.ValkeyCluster { return s.cluster(ctx) }).Should(haveCondition(v1alpha2.ConditionReady, metav1.ConditionFalse, mentioning("valkey-db-recovery")))
		s.await(ctx, v1alpha2.StateInitializing, "Recovering")
		Expect(admitted(ctx, s, "valkey-db-recovery")).To(Succeed())
		Expect(loopback.Ask(s.ips(ctx)[0], "PING")).Error().To(MatchError(HavePrefix("NOAUTH")))
		Expect(find[appsv1.Deployment](ctx, s, "valkey-db-archiver")).Error().To(MatchError(ContainSubstring("not found")))
	})
})
