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
	"OwnedPodMetadata", "UnmatchablePlacement", "ImpossibleReference", "InvalidHostname", "InvalidImage", "ImageTooOld",
	"ContainerCannotStart", "ServerOverridden", "MaxMemoryAboveLimit", "PinningConflict", "PersistenceOnDeployment",
	"GracePeriodTooShort", "CertificateMissing", "LimitExceeded", "InvalidDirectiveValue", "InvalidUserName", "InvalidPasswordSecret",
}

// nodeObjects are what the node reconciler writes, and the pod that Kubernetes makes of it.
func nodeObjects(node *v1alpha2.ValkeyNode) ([]client.Object, error) {
	rendered, err := render.NodePod(node)
	if err != nil {
		return nil, err
	}
	const agentImage, longestHash = "agent", "0123456789"
	var workload client.Object
	var pod *corev1.Pod
	if name := render.ObjectName(node.Name); node.Spec.WorkloadType == v1alpha2.WorkloadDeployment {
		deployment := render.Deployment(node, rendered, agentImage)
		template := deployment.Spec.Template.DeepCopy()
		workload, pod = deployment, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.GenerateName, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = name+"-"+longestHash+"-", longestHash
	} else {
		set := render.StatefulSet(node, rendered, agentImage)
		template := set.Spec.Template.DeepCopy()
		workload, pod = set, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Name, pod.Spec.Hostname, pod.Spec.Subdomain = name+"-0", name+"-0", set.Spec.ServiceName
		maps.Copy(pod.Labels, map[string]string{
			appsv1.ControllerRevisionHashLabelKey: name + "-" + longestHash, appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: "0",
		})
	}
	// The class may be created later. The workload shows whether its name is valid.
	pod.Namespace, pod.Spec.PriorityClassName = node.Namespace, ""

	objects := []client.Object{pod, workload, render.ConfigMap(node, rendered.Directives.File()), render.NodeSecret(node, nil)}
	if node.Spec.Persistence != nil {
		objects = append(objects, render.Claim(node))
	}
	if node.Spec.AnnounceHostname != "" {
		objects = append(objects, render.NodeService(node))
	}
	return objects, nil
}

// clusterObjects are what the cluster reconciler writes, with the objects of its first and its last member.
func clusterObjects(cluster *v1alpha2.ValkeyCluster) ([]client.Object, error) {
	shard, replicas := int(cluster.Spec.Shards)-1, int(ptr.Deref(cluster.Spec.Replicas, 0))
	var objects []client.Object
	var names []string
	for _, member := range []render.Member{{}, {Position: topology.Position{Shard: shard, Index: max(replicas, 1)}, Temporary: replicas == 0}} {
		node := render.MemberNode(cluster, member)
		own, err := nodeObjects(node)
		if err != nil {
			return nil, err
		}
		objects, names = append(objects, own...), append(names, node.Name)
	}
	objects = append(objects, render.ClusterService(cluster), render.PeerService(cluster, shard), render.Budget(cluster),
		render.InternalSecret(cluster, render.SystemPasswordsName(cluster.Name), nil))
	if certificate := render.Certificate(cluster, names); certificate != nil {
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
	var objects []client.Object
	var err error
	if data := []byte(toJSON(stored.Object)); stored.GetKind() == v1alpha2.KindValkeyNode {
		var node v1alpha2.ValkeyNode
		Expect(json.Unmarshal(data, &node)).To(Succeed())
		objects, err = nodeObjects(&node)
	} else {
		var cluster v1alpha2.ValkeyCluster
		Expect(json.Unmarshal(data, &cluster)).To(Succeed())
		objects, err = clusterObjects(&cluster)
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
	It("is accepted only if the API server takes all that it renders, and otherwise refused only by a named policy", func(ctx SpecContext) {
		config := rest.CopyConfig(server.Config)
		config.WarningHandler = rest.NoWarnings{}
		quiet, err := client.New(config, client.Options{Scheme: server.Scheme})
		Expect(err).NotTo(HaveOccurred())
		api := judge{Client: quiet, answers: map[string]error{}}
		specs, namespace := numberFromEnv("ADMISSION_SPECS", "500"), newNamespace(ctx)
		g := newGenerator(uint64(numberFromEnv("ADMISSION_SEED", "1")))

		counts, byPolicy := map[string]int{}, map[string]int{}
		var disagreements []string
		for range specs {
			object := g.object(namespace)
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
	})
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
