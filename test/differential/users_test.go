package differential

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation"
)

// renderUsers goes the whole way: the cluster's reconciler writes the file, and a node's reads it back.
func renderUsers(users []v1alpha2.User) (render.ACL, error) {
	passwords := map[string][]string{}
	users = slices.Clone(users)
	for i, user := range users {
		passwords[user.Name] = []string{render.PasswordRule([]byte("from the Secret"))}
		if user.Name == "default" {
			users[i].Enabled = nil // its rules reach a server only while it is on, and admission judges them for that day
		}
	}
	acl, err := render.UsersACL(users, passwords)
	if err != nil {
		return nil, err
	}
	return render.ParseACL(acl.WithOpenDefault().WithSystemUsers(nil).File())
}

// userJudge gives a real server's verdict on users.
type userJudge struct {
	lab
	running *server
}

func (j *userJudge) try(cluster *v1alpha2.ValkeyCluster) error {
	acl, err := renderUsers(cluster.Spec.Users)
	if err != nil {
		return fmt.Errorf("rendering: %w", err)
	}
	directives := must(render.NodeDirectives(render.MemberNode(cluster, render.Member{})))
	if j.running == nil {
		j.running = must(j.start(directives.File(), false))
	}
	Expect(j.running.do("CONFIG", "SET", "acl-pubsub-default", directives.Live["acl-pubsub-default"])).To(Succeed())
	err = j.apply(acl)
	if err != nil && !errors.As(err, new(*valkey.ValkeyError)) {
		j.running.stop() // It has crashed.
		j.running = nil
	}
	return err
}

func (j *userJudge) apply(acl render.ACL) error {
	j.running.writeUsers(acl)
	if err := j.running.do("ACL", "LOAD"); err != nil {
		return fmt.Errorf("ACL LOAD: %w", err)
	}
	names := []string{tester.Name}
	for _, user := range acl {
		names = append(names, user.Name)
		if slices.Contains(render.SystemUsers, user.Name) {
			continue
		}
		// The two commands that the operator sends.
		if err := j.running.do(append([]string{"ACL", "SETUSER", user.Name, "reset"}, user.Rules...)...); err != nil {
			return fmt.Errorf("ACL SETUSER: %w", err)
		}
		if err := j.running.do("ACL", "GETUSER", user.Name); err != nil {
			return fmt.Errorf("ACL GETUSER: %w", err)
		}
	}
	Expect(j.running.ask("ACL", "USERS")).To(ConsistOf(names))
	return nil
}

var quotedArgument = regexp.MustCompile(`\|\S*["']`)

// userPolicy names the policy by which we refuse a user that a server takes.
func userPolicy(user v1alpha2.User, fault validation.Fault) string {
	shown, _ := fault.Value.(string)
	switch fault.Rule {
	case "InvalidUserName":
		if strings.HasPrefix(user.Name, "(") {
			return "NameOpensSelector"
		}
	case "InvalidUserCommand":
		if quotedArgument.MatchString(shown) {
			return "QuoteInFirstArgument"
		}
	case "ConflictingPasswordFlags":
		return fault.Rule
	case "InvalidPasswordSecret":
		if strings.Trim(user.Name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.") != "" {
			return "NameIsNoSecretKey"
		}
	case "InvalidPermissions":
		_, selector, _ := strings.Cut(user.Permissions, "(")
		if strings.ContainsAny(selector, `"'`) {
			return "QuoteInSelector"
		}
		if quotedArgument.MatchString(user.Permissions) {
			return "QuoteInFirstArgument"
		}
		if strings.Contains(user.Permissions, removeSecretPassword) {
			return "RemovesSecretPassword"
		}
	}
	return ""
}

var _ = Describe("Admission's verdict on a user", func() {
	for _, binary := range binaries() {
		It("is that of "+binary, func() {
			judge := &userJudge{lab: newLab(binary)}
			DeferCleanup(func() {
				if judge.running != nil {
					judge.running.stop()
				}
			})
			var counts tally
			source, cases := newUserSource(), setting("DIFFERENTIAL_CASES", 300)
			for range cases {
				cluster, user := newCluster(judge.version), source.next()
				channels := pick(source.dice, "allchannels", "resetchannels", "resetchannels", "resetchannels", "resetchannels", "resetchannels")
				cluster.Spec.Config = v1alpha2.Config{"acl-pubsub-default": v1alpha2.ConfigString(channels)}
				cluster.Spec.Users = []v1alpha2.User{user}
				counts.record([]any{channels, user}, must(review(cluster)), judge.try(cluster),
					func(f validation.Fault) string { return userPolicy(user, f) }, "")
			}
			counts.conclude("users on Valkey "+judge.version, cases)
		})
	}
})
