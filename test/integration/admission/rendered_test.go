package admission_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// policies may refuse a spec whose objects the API server would take. No other rule may.
var policies = []string{
	"UnknownField", "OwnedPodMetadata", "UnmatchablePlacement", "ImpossibleReference", "InvalidHostname", "InvalidImage", "ImageTooOld",
	"ContainerCannotStart", "ServerOverridden", "MaxMemoryAboveLimit", "PinningConflict", "PersistenceOnDeployment",
	"GracePeriodTooShort", "CertificateMissing", "LimitExceeded", "InvalidDirectiveValue", "InvalidUserName", "InvalidPasswordSecret",
	"InvalidServerArgument", "ProcessCannotStart",
}

// nodeObjects are what the node reconciler writes, and the pod that Kubernetes makes of it.
func nodeObjects(node *v1alpha2.ValkeyNode) ([]client.Object, error) {
	rendered, err := render.NodePod(node)
	if err != nil {
		return nil, err
	}
	const longestHash = "0123456789"
	var workload client.Object
	var pod *corev1.Pod
	if name := render.ObjectName(node.Name); node.Spec.WorkloadType == v1alpha2.WorkloadDeployment {
		deployment := render.Deployment(node, rendered, render.Agent{Image: "agent"})
		template := deployment.Spec.Template.DeepCopy()
		workload, pod = deployment, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.GenerateName, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = name+"-"+longestHash+"-", longestHash
	} else {
		set := render.StatefulSet(node, rendered, render.Agent{Image: "agent"})
		template := set.Spec.Template.DeepCopy()
		workload, pod = set, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Name, pod.Spec.Hostname, pod.Spec.Subdomain = name+"-0", name+"-0", set.Spec.ServiceName
		maps.Copy(pod.Labels, map[string]string{
			appsv1.ControllerRevisionHashLabelKey: name + "-" + longestHash, appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: "0",
		})
	}
	// The class may be created later. The workload shows whether its name is valid.
	pod.Namespace, pod.Spec.PriorityClassName = node.Namespace, ""

	objects := []client.Object{pod, workload, render.ConfigMap(node, rendered.Directives.File(), nil), render.NodeSecret(node, nil)}
	if node.Spec.Persistence != nil {
		objects = append(objects, render.Claim(node))
	}
	if node.Spec.AnnounceHostname != "" {
		objects = append(objects, render.NodeService(node))
	}
	return objects, nil
}

// setObjects are what the reconciler of a cluster or a Valkey writes, with the objects of its first and its last member.
func setObjects(set v1alpha2.NodeSet) ([]client.Object, error) {
	shard, replicas := int(set.SharedSpec().Shards)-1, int(ptr.Deref(set.SharedSpec().Replicas, 0))
	var objects []client.Object
	var names []string
	for _, member := range []render.Member{{}, {Position: topology.Position{Shard: shard, Index: max(replicas, 1)}, Temporary: replicas == 0}} {
		node := render.MemberNode(set, member)
		own, err := nodeObjects(node)
		if err != nil {
			return nil, err
		}
		objects, names = append(objects, own...), append(names, node.Name)
	}
	switch set := set.(type) {
	case *v1alpha2.ValkeyCluster:
		objects = append(objects, render.ClusterService(set), render.PeerService(set, shard))
	case *v1alpha2.Valkey:
		for _, service := range render.InstanceServices(set, names[1]) {
			objects = append(objects, service)
		}
	}
	objects = append(objects, render.Budget(set, 1), render.InternalSecret(set, render.SystemPasswordsName(set.GetName()), nil))
	if certificate := render.Certificate(set, names); certificate != nil {
		objects = append(objects, certificate)
	}
	return objects, nil
}

// judge asks the API server about objects, and remembers its answers.
type judge struct {
	client.Client
	answers map[string]error
}

// refusal is the API server's first objection to what an object renders, or nil.
func (j judge) refusal(ctx context.Context, stored *unstructured.Unstructured) error {
	typed, err := server.Scheme.New(stored.GroupVersionKind())
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal([]byte(toJSON(stored.Object)), typed)).To(Succeed())
	var objects []client.Object
	switch typed := typed.(type) {
	case *v1alpha2.ValkeyNode:
		objects, err = nodeObjects(typed)
	case v1alpha2.NodeSet:
		objects, err = setObjects(typed)
	}
	for _, object := range objects {
		key := render.Hash(fmt.Sprintf("%T", object), object)
		if _, asked := j.answers[key]; !asked {
			j.answers[key] = j.Create(ctx, object, client.DryRunAll)
		}
		if answer := j.answers[key]; answer != nil {
			Expect(answer).To(MatchError(apierrors.IsInvalid, "IsInvalid"))
			return answer
		}
	}
	return err
}

func numberFromEnv(name, otherwise string) int {
	number, err := strconv.Atoi(cmp.Or(os.Getenv(name), otherwise))
	Expect(err).NotTo(HaveOccurred(), name)
	return number
}

var _ = Describe("a generated spec", func() {
	DescribeTable("is accepted only if the API server takes all that it renders, and otherwise refused only by a named policy", func(ctx SpecContext, kind string) {
		config := rest.CopyConfig(server.Config)
		config.WarningHandler = rest.NoWarnings{}
		quiet, err := client.New(config, client.Options{Scheme: server.Scheme})
		Expect(err).NotTo(HaveOccurred())
		api := judge{Client: quiet, answers: map[string]error{}}
		specs, namespace := numberFromEnv("ADMISSION_SPECS", "250"), newNamespace(ctx)
		g := newGenerator(uint64(numberFromEnv("ADMISSION_SEED", "1")))

		counts, byPolicy := map[string]int{}, map[string]int{}
		var disagreements []string
		for range specs {
			object := g.object(kind, namespace)
			sent := &unstructured.Unstructured{Object: object.DeepCopy()}
			answer := quiet.Create(ctx, sent.DeepCopy(), client.DryRunAll)
			if answer != nil && !strings.Contains(answer.Error(), "denied the request") {
				Expect(answer).To(MatchError(apierrors.IsInvalid, "IsInvalid"))
				counts["refused by the schema"]++
				continue
			}
			rules := refusingRules(object)
			if (len(rules) > 0) != (answer != nil) {
				disagreements = append(disagreements, fmt.Sprintf("Review says %v and the webhook %v\n  %s", rules, answer, toJSON(object)))
			}
			if slices.Contains(rules, "LimitExceeded") || slices.Contains(rules, "UnreadableSpec") {
				counts["refused unread"]++
				continue
			}
			switch refusal := api.refusal(ctx, sent); {
			case answer == nil && refusal == nil:
				counts["accepted"]++
			case answer == nil:
				disagreements = append(disagreements, fmt.Sprintf("false accept: %v\n  %s", refusal, toJSON(object["spec"])))
			case refusal != nil:
				counts["refused by both"]++
			case slices.ContainsFunc(rules, func(rule string) bool { return !slices.Contains(policies, rule) }):
				disagreements = append(disagreements, fmt.Sprintf("false refusal: %v\n  %s", answer, toJSON(object["spec"])))
			default:
				counts["refused by policy"]++
				byPolicy[rules[0]]++
			}
		}
		AddReportEntry("verdicts", fmt.Sprint(counts, byPolicy))
		if len(disagreements) > 0 {
			Fail(strings.Join(disagreements, "\n"))
		}
		Expect(counts["accepted"]).To(BeNumerically(">", specs/5))
		Expect(counts["refused by both"]).To(BeNumerically(">", specs/5))
	}, EntryDescription("of a %s"), Entry(nil, v1alpha2.KindValkeyCluster), Entry(nil, v1alpha2.KindValkey), Entry(nil, v1alpha2.KindValkeyNode))
})

func refusingRules(object conversion.Object) []string {
	verdict, err := validation.Review(validation.Write{Object: object})
	Expect(err).NotTo(HaveOccurred())
	var rules []string
	for _, fault := range verdict.Refused {
		rules = append(rules, fault.Rule)
	}
	return rules
}

var _ = DescribeTable("a Service's annotations are refused exactly where the API server refuses them", func(ctx SpecContext, service string, valid bool) {
	object, err := conversion.Decode([]byte(toJSON(fields(
		`{apiVersion: valkey.io/v1alpha2, kind: Valkey, metadata: {name: c, namespace: default}, spec: {services: {primary: {` + service + `}}}}`))))
	Expect(err).NotTo(HaveOccurred())
	api := judge{Client: server.Client, answers: map[string]error{}}
	Expect(api.refusal(ctx, &unstructured.Unstructured{Object: object}) == nil).To(Equal(valid))
	if valid {
		Expect(refusingRules(object)).To(BeEmpty())
	} else {
		Expect(refusingRules(object)).To(ConsistOf("InvalidServiceAnnotation"))
	}
}, EntryDescription("%.150s: %v"),
	Entry(nil, sourceRanges("LoadBalancer", " 10.0.0.1/8 , 010.0.0.0/8,::ffff:1.2.3.0/120"), true),
	Entry(nil, sourceRanges("LoadBalancer", " "), true),
	Entry(nil, sourceRanges("LoadBalancer", "10.0.0.0/8,"), false),
	Entry(nil, sourceRanges("LoadBalancer", "10.0.0.1"), false),
	Entry(nil, sourceRanges("NodePort", ""), false),
	Entry(nil, "annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: auto}", false),
	Entry(nil, "annotations: {service.kubernetes.io/topology-aware-hints: anything}", true),
	Entry(nil, "annotations: {a: "+strings.Repeat("x", 256<<10-31)+"}", true),
	Entry(nil, "annotations: {a: "+strings.Repeat("x", 256<<10-30)+"}", false),
)

func sourceRanges(serviceType, ranges string) string {
	return fmt.Sprintf("type: %s, annotations: {%s: %q}", serviceType, corev1.AnnotationLoadBalancerSourceRangesKey, ranges)
}
