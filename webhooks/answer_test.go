package webhooks_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"valkey.io/valkey-operator/webhooks"
)

// answer sends a create of a Valkey with this spec or, if there is an old one, an update.
func answer(old, spec string) *admissionv1.AdmissionResponse {
	GinkgoHelper()
	const valkey = `{"apiVersion":"valkey.io/v1alpha2","kind":"Valkey","metadata":{"name":"v"},"spec":{%s}}`
	body := admissionOf(fmt.Sprintf(valkey, spec))
	if old != "" {
		body = strings.Replace(body, `"CREATE"`, `"UPDATE","oldObject":`+fmt.Sprintf(valkey, old), 1)
	}
	server := webhook.NewServer(webhook.Options{})
	webhooks.Register(server, webhooks.Options{})
	request := httptest.NewRequestWithContext(GinkgoT().Context(), http.MethodPost, webhooks.PathValidateValkey, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	server.WebhookMux().ServeHTTP(response, request)
	var review admissionv1.AdmissionReview
	Expect(json.Unmarshal(response.Body.Bytes(), &review)).To(Succeed())
	return review.Response
}

func badLabels(count int) string {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = fmt.Sprintf(`"a %d":"b"`, i)
	}
	return `"podLabels":{` + strings.Join(labels, ",") + "}"
}

var _ = Describe("an answer", func() {
	It("lists 25 faults in full", func() {
		Expect(answer("", badLabels(25)).Result.Details.Causes).To(And(HaveLen(25), HaveEach(HaveField("Field", HavePrefix("spec.podLabels")))))
	})

	It("counts the rest, and still shows each rule", func() {
		result := answer("", badLabels(1000)+`,"image":"A"`).Result
		Expect(result.Details.Causes).To(HaveLen(26))
		Expect(result.Details.Causes[24].Field).To(Equal("spec.image"))
		Expect(result.Details.Causes[25].Message).To(HavePrefix("and 976 more"))
		Expect(strings.Count(result.Message, "\n* ")).To(Equal(26))
	})

	It("does not let stored faults crowd out a new warning", func() {
		response := answer(badLabels(1000), badLabels(1000)+`,"serviceAccountName":"a"`)
		Expect(response.Allowed).To(BeTrue())
		Expect(response.Warnings).To(HaveLen(27))
		Expect(response.Warnings[25]).To(HavePrefix("and 975 more"))
		Expect(response.Warnings[26]).To(ContainSubstring("restarts"))
	})

	It("counts the warnings that it leaves out", func() {
		directives := strings.NewReplacer("podLabels", "config", "a ", "module.a").Replace(badLabels(100))
		Expect(answer("", `"image":"a",`+directives).Warnings).To(And(HaveLen(26), ContainElement(MatchRegexp(`^and \d+ more warnings$`))))
	})

	It("repeats only the ends of a long name, and keeps the fix", func() {
		key := "container.apparmor.security.beta.kubernetes.io/" + strings.Repeat("é", 50000)
		result := answer("", `"podAnnotations":{"`+key+`":""}`).Result
		Expect(result.Message).To(HaveSuffix("correct the name, or remove the annotation"))
		Expect(len(result.String())).To(BeNumerically("<", 16<<10))
	})
})
