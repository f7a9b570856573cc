package redisconf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
	"valkey.io/valkey-operator/webhooks/validation/config/confgrammar"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Result is a Valkey that admission accepts, and what a person must know of it.
type Result struct {
	Manifest conversion.Object
	// LeftOut is in the order of the lines.
	LeftOut []manifest.Problem
	// Defaults are the directives that were left out for having Valkey's default, so that the operator's applies.
	Defaults []string
	ToDo     []string
}

// elsewhere has, by the start of their names, the directives whose work something else does here.
var elsewhere = []struct{ why, prefixes string }{
	{"it belongs to the old machine or its network", "logfile pidfile supervised syslog- protected-mode replica-announce- slave-announce- always-show-logo " +
		"appendfilename oom-score-adj server-cpulist server_cpulist bio-cpulist bio_cpulist aof-rewrite-cpulist aof_rewrite_cpulist bgsave-cpulist bgsave_cpulist"},
	{"set spec.networking.tls", "tls-"},
	{"pass that file with another --from-config", "include aclfile"},
	{"deny the command to each user, under commands.deny", "rename-command"},
	{"use an image that has the module, and add it to spec.config", "loadmodule"},
	{"the password is now that of the user default", "requirepass"},
}

type converter struct {
	Result
	valkey  v1alpha2.Valkey
	release *catalog.Release
	// lines has the last line of each directive and of each user, by the path of its field.
	lines map[string]Line
}

// Convert takes the lines of all files, of which a later one counts.
func Convert(name string, lines []Line) (Result, error) {
	c := &converter{lines: map[string]Line{}}
	c.release, _ = catalog.ForImage(v1alpha2.DefaultImage)
	c.valkey.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha2.GroupVersion.String(), Kind: v1alpha2.KindValkey}
	c.valkey.Name, c.valkey.Spec.Replicas, c.valkey.Spec.Config = name, new(int32(1)), v1alpha2.Config{}
	values := c.readDirectives(lines)
	c.size(values)
	c.readUsers(lines)
	for name, value := range values {
		directive, _ := c.release.Directive(name)
		if c.normal(directive, value) == c.normal(directive, directive.Default) {
			c.Defaults = append(c.Defaults, name)
		} else {
			c.valkey.Spec.Config[name] = v1alpha2.ConfigString(value)
		}
	}
	err := c.dropRefused()
	c.explainUsers(values["acl-pubsub-default"])
	slices.Sort(c.Defaults)
	order := map[manifest.Position]int{}
	for i, line := range lines {
		order[line.Position] = i
	}
	slices.SortStableFunc(c.LeftOut, func(a, b manifest.Problem) int { return order[a.Position] - order[b.Position] })
	return c.Result, err
}

// normal leaves a value that cannot be read as it is, for admission to explain.
func (c *converter) normal(directive catalog.Directive, value string) string {
	if normal, problem := confgrammar.Parse(c.release, directive, value); problem == nil {
		return normal
	}
	return value
}

func (c *converter) leaveOut(line Line, why string) {
	what := line.Name
	if what == "user" {
		what += " " + line.Args[0]
	}
	c.LeftOut = append(c.LeftOut, manifest.Problem{Position: line.Position, Message: what + ": " + why})
}

func configPath(name string) string { return fault.Item("spec.config", name) }

func (c *converter) readDirectives(lines []Line) map[string]string {
	words, member := map[string][]string{}, render.MemberNode(&c.valkey, render.Member{})
	for _, line := range lines {
		directive, known := c.release.Directive(line.Name)
		_, owned := render.OwnedDirectiveOf(member, directive.Name)
		i := slices.IndexFunc(elsewhere, func(e struct{ why, prefixes string }) bool {
			return slices.ContainsFunc(strings.Fields(e.prefixes), func(prefix string) bool { return strings.HasPrefix(line.Name, prefix) })
		})
		switch name := directive.Name; {
		case line.Name == "user":
		case i >= 0:
			c.leaveOut(line, elsewhere[i].why)
		case !known:
			c.leaveOut(line, fmt.Sprintf("Valkey %s has no such directive", c.release))
		case owned:
			c.leaveOut(line, "the operator sets it")
		case (name == "save" || name == "client-output-buffer-limit") && line.Args[0] != "": // each line adds to those before
			words[name], c.lines[configPath(name)] = append(words[name], line.Args...), line
		default:
			words[name], c.lines[configPath(name)] = slices.Clone(line.Args), line
		}
	}
	values := map[string]string{}
	for name, args := range words {
		values[name] = strings.TrimSpace(strings.Join(args, " "))
	}
	return values
}

// size leaves a third of the limit for buffers and forks, and room on the volume for a rewrite beside the files.
func (c *converter) size(values map[string]string) {
	const step = 64 << 20
	limit := int64(1 << 30)
	if maxMemory, _ := catalog.ParseMemory(values["maxmemory"]); maxMemory > 0 && maxMemory < 1<<50 {
		limit = max((maxMemory*3/2+step-1)/step*step, maxMemory+2*step)
	} else {
		c.ToDo = append(c.ToDo, "set spec.resources.limits.memory to one and a half times the old server's used_memory, or more; it has no maxmemory to go by")
	}
	c.valkey.Spec.Resources = &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(limit, resource.BinarySI)}}
	if save, given := values["save"]; !given || save != "" || strings.EqualFold(values["appendonly"], "yes") {
		c.valkey.Spec.Persistence = &v1alpha2.Persistence{Size: *resource.NewQuantity((3*limit+1<<30-1)>>30<<30, resource.BinarySI)}
	}
}

// dropRefused lets the admission rules decide what cannot be carried over, and say why.
func (c *converter) dropRefused() (err error) {
	for {
		if c.Manifest, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&c.valkey); err != nil {
			return err
		}
		delete(c.Manifest, "status")
		verdict, err := validation.Review(validation.Write{Object: c.Manifest})
		if err != nil || len(verdict.Refused) == 0 {
			return err
		}
		spec, refused := &c.valkey.Spec, map[string]string{}
		for _, f := range verdict.Refused {
			field, _, _ := strings.Cut(f.Path, "]")
			refused[field+"]"] = cmp.Or(refused[field+"]"], f.Detail)
		}
		before := len(c.LeftOut)
		drop := func(path, key string) bool {
			why, found := refused[path]
			if found {
				c.leaveOut(c.lines[key], why)
			}
			return found
		}
		maps.DeleteFunc(spec.Config, func(name string, _ v1alpha2.ConfigValue) bool { return drop(configPath(name), configPath(name)) })
		for i, user := range slices.Backward(spec.Users) {
			if drop(fault.Item("spec.users", i), userKey(user.Name)) {
				spec.Users = slices.Delete(spec.Users, i, i+1)
			}
		}
		if first := verdict.Refused[0]; len(c.LeftOut) == before {
			return fmt.Errorf("%s: %s", first.Field(), first.Message())
		}
	}
}
