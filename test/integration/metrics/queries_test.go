package metrics_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// query is PromQL, and the text that shows the labels of its result.
type query struct{ expr, template string }

var (
	grouping      = regexp.MustCompile(`\b(?:by|on|without|ignoring) \(([^)]*)\)`)
	operand       = regexp.MustCompile(`\[[^\]]*\]|\b([a-z_]\w*)(\{[^}]*\}|\()?`)
	shownLabel    = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
	labelValues   = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	reasonMatcher = regexp.MustCompile(`reason=~"([^"]*)"`)
	keywords      = []string{"and", "or", "unless", "bool", "sum", "max", "min", "count", "group_left", "group_right"}
	// variables are Grafana's, with "All" chosen.
	variables = strings.NewReplacer("$namespace", ".+", "$name", ".+", "$__rate_interval", "5m")
)

// from adds the labels that Prometheus gives to a target's series.
func (all scrape) from(job, namespace, pod string) scrape {
	GinkgoHelper()
	for _, s := range all {
		for name, value := range map[string]string{"job": job, "instance": pod, "namespace": namespace, "pod": pod} {
			if strings.HasPrefix(s.Name, "valkey_operator_") {
				Expect(s.Labels).NotTo(HaveKey(name), "Prometheus would rename this label of %s", s.Name)
			}
			s.Labels[name] = value
		}
	}
	return all
}

// scrapeExporter runs an exporter against a cluster's first primary, with the sidecar's user and settings.
func scrapeExporter(ctx context.Context, cluster object) scrape {
	GinkgoHelper()
	pod, passwords := &corev1.Pod{}, &corev1.Secret{}
	Expect(server.Client.Get(ctx, client.ObjectKey{Namespace: cluster.GetNamespace(), Name: "valkey-db-0-0-0"}, pod)).To(Succeed())
	Expect(server.Client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: render.SystemPasswordsName("db")}, passwords)).To(Succeed())
	session, err := loopback.Dial(pod.Status.PodIP)
	Expect(err).NotTo(HaveOccurred())
	defer session.Close()
	Expect(session.Do("AUTH", string(passwords.Data[agent.DefaultUser]))).To(Equal("OK"))
	Expect(session.Do("SET", "key", "value")).To(Equal("OK"))

	program, err := exec.LookPath("prometheus-redis-exporter")
	if err != nil {
		program = "redis_exporter"
	}
	address := freeAddress()
	command := exec.Command(program, "-web.listen-address="+address)
	sidecar := pod.Spec.Containers[slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == render.ExporterContainer })]
	for _, variable := range sidecar.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	command.Env = append(command.Env, "REDIS_ADDR=redis://"+pod.Status.PodIP+":6379", "REDIS_PASSWORD="+string(passwords.Data[agent.ExporterUser]))
	var log loopback.Log
	exporter, err := loopback.Start(command, &log)
	Expect(err).NotTo(HaveOccurred(), "make test puts prometheus-redis-exporter on PATH")
	defer exporter.Kill()

	var all scrape
	Eventually(func() (float64, error) {
		_, body, err := get("http://"+address+"/metrics", "")
		all = parseScrape(body)
		return all.sum("redis_up"), err
	}).Should(Equal(1.0), log.String)
	// The route that logs in to a caller's address would ask for that address.
	_, body, err := get("http://"+address+"/scrape", "")
	Expect(body, err).NotTo(ContainSubstring("'target' parameter"))
	return all
}

func alertQueries() (queries []query) {
	GinkgoHelper()
	var file struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary, Description string }
			}
		}
	}
	Expect(yaml.Unmarshal([]byte(readFile("config/monitoring/alerts.yaml")), &file)).To(Succeed())
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			// A healthy cluster shows no fault's reason.
			for _, match := range reasonMatcher.FindAllStringSubmatch(rule.Expr, -1) {
				for reason := range strings.SplitSeq(match[1], "|") {
					Expect(readFile("docs/reference/conditions.md")).To(ContainSubstring("`" + reason + "`"))
				}
			}
			// It has one eviction policy, too.
			expression := strings.ReplaceAll(reasonMatcher.ReplaceAllString(rule.Expr, `reason=~".+"`), `"volatile-.+"`, `".+"`)
			queries = append(queries, query{expression, rule.Annotations.Summary + rule.Annotations.Description})
		}
	}
	Expect(queries).NotTo(BeEmpty())
	return queries
}

func dashboardQueries() (queries []query) {
	GinkgoHelper()
	text := readFile("config/monitoring/dashboard.json")
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	Expect(json.Unmarshal([]byte(text), &dashboard)).To(Succeed())
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{variables.Replace(target.Expr), target.LegendFormat})
		}
	}
	Expect(queries).To(HaveLen(strings.Count(text, `"expr"`)), "a panel in a collapsed row would go unchecked")
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			match := labelValues.FindStringSubmatch(variable.Query)
			Expect(match).NotTo(BeNil(), variable.Query)
			queries = append(queries, query{variables.Replace(match[1]), "{{" + match[2] + "}}"})
		}
	}
	Expect(queries).NotTo(BeEmpty())
	return queries
}

// used returns the series that a query reads, or says which of its metrics or labels none of them has.
func (q query) used(all scrape) (scrape, error) {
	var labels []string
	for _, match := range slices.Concat(grouping.FindAllStringSubmatch(q.expr, -1), shownLabel.FindAllStringSubmatch(q.template, -1)) {
		labels = append(labels, strings.Split(match[1], ", ")...)
	}
	var used scrape
	for _, match := range operand.FindAllStringSubmatch(grouping.ReplaceAllString(q.expr, " "), -1) {
		if match[1] == "" || match[2] == "(" || slices.Contains(keywords, match[1]) {
			continue
		}
		found := all.find(match[0])
		if len(found) == 0 {
			return nil, fmt.Errorf("no series is %s", match[0])
		}
		used = append(used, found...)
	}
	for _, label := range labels {
		if !slices.ContainsFunc(used, func(s series) bool { return s.Labels[label] != "" }) {
			return nil, fmt.Errorf("no series of the query has the label %s", label)
		}
	}
	return used, nil
}

func checkQueries(ctx context.Context, all scrape) {
	GinkgoHelper()
	for _, wrong := range []query{
		{expr: "rate(redis_nonesuch_total[5m])"},
		{expr: `valkey_operator_condition{condition="Nonesuch"}`},
		{expr: `valkey_operator_leader{nonesuch!="a"}`},
		{expr: "sum by (pod, nonesuch) (redis_up)"},
		{expr: "redis_up", template: "{{ $labels.nonesuch }}"},
	} {
		Expect(wrong.used(all)).Error().To(MatchError(ContainSubstring("onesuch")))
	}
	for _, q := range alertQueries() {
		Expect(q.used(all)).NotTo(BeEmpty(), q.expr)
	}

	// promtool runs each panel on the real series, so that bad syntax and joins that match nothing show too.
	inputs, checks := map[string]any{}, []any{}
	for _, q := range dashboardQueries() {
		used, err := q.used(all)
		Expect(err).NotTo(HaveOccurred(), q.expr)
		for _, s := range used {
			values := fmt.Sprintf("%f+0x5", s.Value)
			if strings.HasSuffix(s.Name, "_total") {
				values = fmt.Sprintf("%f+1x5", s.Value)
			}
			inputs[s.text()] = map[string]string{"series": s.text(), "values": values}
		}
		checks = append(checks, map[string]any{
			"expr": "count(" + q.expr + ") > bool 0", "eval_time": "5m", "exp_samples": []any{map[string]any{"labels": "{}", "value": 1}},
		})
	}
	test, err := yaml.Marshal(map[string]any{"tests": []any{
		map[string]any{"interval": "1m", "input_series": slices.Collect(maps.Values(inputs)), "promql_expr_test": checks},
	}})
	Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(GinkgoT().TempDir(), "dashboard.yaml")
	Expect(os.WriteFile(path, test, 0o600)).To(Succeed())
	Expect(promtool(ctx, "", "test", "rules", path)).To(Succeed())
}

func (s series) text() string {
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		labels = append(labels, name+`="`+s.Labels[name]+`"`)
	}
	return s.Name + "{" + strings.Join(labels, ", ") + "}"
}

func promtool(ctx context.Context, stdin string, args ...string) error {
	command := exec.CommandContext(ctx, "promtool", args...)
	command.Stdin = strings.NewReader(stdin)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("promtool (make test puts it on PATH): %w\n%s", err, output)
	}
	return nil
}
