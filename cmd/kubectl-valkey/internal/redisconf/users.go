package redisconf

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

func userKey(name string) string { return fault.Item("user", name) }

// readUsers keeps each user's rules as they are, but for its passwords. A manifest is often committed, so those go into a Secret.
func (c *converter) readUsers(lines []Line) {
	rules := map[string][]string{}
	for _, line := range lines {
		switch _, declared := rules[agent.DefaultUser]; {
		case line.Name == "user":
			rules[line.Args[0]], c.lines[userKey(line.Args[0])] = line.Args[1:], line
		// The server ignores requirepass where the user default is declared.
		case line.Name == "requirepass" && line.Args[0] != "" && !declared:
			rules[agent.DefaultUser], c.lines[userKey(agent.DefaultUser)] = []string{"on", ">", "~*", "&*", "+@all"}, line
		}
	}
	for i, name := range slices.Sorted(maps.Keys(rules)) {
		user, passwords := userFrom(name, rules[name])
		key := name
		if len(validation.IsConfigMapKey(key+".1")) > 0 {
			key = fmt.Sprint("user-", i+1)
		}
		var keys []string
		for n := range passwords {
			keys = append(keys, strings.TrimSuffix(fmt.Sprint(key, ".", n+1), ".1"))
		}
		if keys != nil {
			user.PasswordSecret = &v1alpha2.PasswordSecret{Name: c.valkey.Name + "-users", Keys: keys}
		}
		c.valkey.Spec.Users = append(c.valkey.Spec.Users, user)
	}
}

// explainUsers is for those that admission has let stay.
func (c *converter) explainUsers(channelsByDefault string) {
	toDo := func(format string, args ...any) { c.ToDo = append(c.ToDo, fmt.Sprintf(format, args...)) }
	users := c.valkey.Spec.Users
	if !slices.ContainsFunc(users, func(user v1alpha2.User) bool { return user.Name == agent.DefaultUser }) {
		toDo("give clients the password that the user default gets in Secret %s", render.ConnectionSecretName(c.valkey.Name))
	}
	for _, user := range users {
		if secret := user.PasswordSecret; secret != nil {
			toDo("put each password of user %s, or # and its hash, into Secret %s under %s", user.Name, secret.Name, strings.Join(secret.Keys, ", "))
		}
		if !slices.ContainsFunc(strings.Fields(user.Permissions), namesChannels) && channelsByDefault == "" && user.Enabled == nil {
			toDo("if the old server is Redis 6, where a user has every channel unless it says otherwise, add &* to the permissions of user %s", user.Name)
		}
	}
}

func namesChannels(rule string) bool {
	return strings.HasPrefix(rule, "&") || strings.HasSuffix(strings.ToLower(rule), "channels")
}

// userFrom follows the server, for which a user is off and has no password until a rule says otherwise.
func userFrom(name string, rules []string) (user v1alpha2.User, passwords int) {
	var on, noPass bool
	var rights []string
	for _, rule := range rules {
		switch lower := strings.ToLower(rule); {
		case lower == "on" || lower == "off":
			on = lower == "on"
		case lower == "nopass" || lower == "resetpass":
			noPass, passwords = lower == "nopass", 0
		case lower == "reset":
			on, noPass, passwords, rights = false, false, 0, nil
		case strings.HasPrefix(rule, ">") || strings.HasPrefix(rule, "#"):
			noPass, passwords = false, passwords+1
		case strings.HasPrefix(rule, "<") || strings.HasPrefix(rule, "!"):
			passwords = max(0, passwords-1)
		case !strings.HasSuffix(lower, "sanitize-payload"):
			rights = append(rights, rule)
		}
	}
	user = v1alpha2.User{Name: name, Permissions: strings.Join(rights, " ")}
	if !on {
		user.Enabled = new(false)
	}
	if noPass {
		user.NoPass = new(true)
	} else if passwords == 0 {
		user.ResetPass = new(true)
	}
	return user, passwords
}
