package users_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/admission"
)

var _ = Describe("Users", func() {
	const (
		on90       = `image: "valkey/valkey:9.0.3", `
		onNightly  = `image: "example.com/valkey:nightly", `
		withModule = `config: {loadmodule: /json.so}, `
	)
	hash := strings.Repeat("5e", 32)
	said := func(version, spec string) []string {
		return admission.SaidUnder("spec.users[", admission.Review(nil, admission.Cluster(version, spec)))
	}
	user := func(fields string) string { return "users: [{name: a, " + fields + "}]" }

	DescribeTable("in both versions", func(spec, pattern string) {
		ofValkey := admission.SaidUnder("spec.users[", admission.Review(nil, admission.Valkey("", spec)))
		for _, lines := range [][]string{said("v1alpha1", spec), said("v1alpha2", spec), ofValkey} {
			// Most of these users are too short to have rights, which the next table is about.
			admission.ExpectSaid(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "warns UserWithoutRights") }), pattern)
		}
	}, admission.DescribeSaid,
		Entry(nil, user(`keys: {readWrite: [a, "*"]}, commands: {allow: ["@Read", "CONFIG|get", "select|0"]}, permissions: "( %R~b +get ) db=0,1"`), ""),
		Entry(nil, `users: [{name: "a on\nuser b"}]`, `refuses InvalidUserName`),
		Entry(nil, `users: [{name: "_a b"}]`, `refuses ReservedUserName`),
		Entry(nil, user(`keys: {readOnly: [a, "a +@all"]}`), `refuses InvalidUserPattern: spec.users\[0\].keys.readOnly\[1\]`),
		Entry(nil, user(`keys: {readWrite: ["*"], readOnly: [a]}`), `refuses InvalidUserPattern: .*readOnly.*every key`),
		Entry(nil, user(`keys: {readWrite: ["*"]}, permissions: "~a"`), `refuses InvalidPermissions: .*every key`),
		Entry(nil, user(`keys: {readWrite: ["*"]}, permissions: "(~a +get) resetkeys ~a"`), ""),
		Entry(nil, `config: {acl-pubsub-default: allchannels}, `+user(`channels: {patterns: [a]}`), `refuses InvalidUserPattern: .*acl-pubsub-default`),
		Entry(nil, user(`commands: {allow: [gett]}`), `refuses InvalidUserCommand: .*"gett".*did you mean "get"`),
		Entry(nil, user(`commands: {allow: ["+get"]}`), `refuses InvalidUserCommand: .*did you mean "get"`),
		Entry(nil, user(`commands: {deny: [dangerous]}`), `refuses InvalidUserCommand: .*did you mean "@dangerous"`),
		Entry(nil, user(`commands: {deny: ["select|0"]}`), `refuses InvalidUserCommand: .*only be allowed`),
		Entry(nil, on90+user(`commands: {allow: [hgetdel]}`), `refuses InvalidUserCommand: .*needs Valkey 9\.1`),
		Entry(nil, on90+user(`permissions: db=1`), `refuses InvalidPermissions: .*needs Valkey 9\.1`),
		Entry(nil, user(`commands: {allow: [json.arrappend]}`), `refuses InvalidUserCommand: .*module`),
		Entry(nil, withModule+user(`commands: {allow: [json.get]}`), `warns UnverifiedUserRule`),
		Entry(nil, withModule+user(`permissions: "+@json"`), `warns UnverifiedUserRule`),
		Entry(nil, withModule+user(`commands: {allow: ["config|nope"]}`), `refuses InvalidUserCommand`),
		Entry(nil, onNightly+user(`commands: {allow: ["config|nope"]}`), `warns UnverifiedUserRule`),
		Entry(nil, onNightly+user(`commands: {allow: ["+get"]}`), `refuses InvalidUserCommand`),
		Entry(nil, onNightly+user(`permissions: "+get (~a:* +set"`), `refuses InvalidPermissions: .*word 2.*no closing`),
		Entry(nil, user(`permissions: "#`+hash+` +gett"`), `refuses InvalidPermissions: .*"\+gett"`),
		Entry(nil, user(`nopass: true, resetpass: true`), `refuses ConflictingPasswordFlags`),
		Entry(nil, user(`permissions: ">pw"`), `warns PasswordInSpec`),
		Entry(nil, user(`nopass: true, passwordSecret: {name: s}`), `warns UnusedPasswordSecret`),
		Entry(nil, user(`passwordSecret: {name: later, keys: [old, new.1]}`), ""),
		Entry(nil, user(`passwordSecret: {name: My_Secret}`), `refuses InvalidPasswordSecret: .*passwordSecret.name`),
		Entry(nil, user(`passwordSecret: {keys: [a, "a/b"]}`), `refuses InvalidPasswordSecret: .*keys\[1\]`),
		Entry(nil, `users: [{name: "a@b"}]`, `refuses InvalidPasswordSecret: .*defaults to the user's name`),
		Entry(nil, `users: [{name: "a@b", enabled: false, passwordSecret: {generate: true}}]`, `refuses InvalidPasswordSecret`),
		Entry(nil, `users: [{name: "a@b", passwordSecret: {generate: true, keys: [ab]}}]`, ""),
		Entry(nil, `users: [{name: "a@b", permissions: "#`+hash+`"}]`, ""),
	)

	DescribeTable("that would not do what was meant", func(spec, pattern string) {
		admission.ExpectSaid(said("v1alpha2", spec), pattern)
	}, admission.DescribeSaid,
		Entry(nil, user(`passwordSecret: {name: s}`), `warns UserWithoutRights: .*commands.allow.*PING`),
		Entry(nil, user(`commands: {allow: ["@all"]}`), `warns UserWithoutRights: .*keys`),
		Entry(nil, user(`commands: {allow: ["@all"]}, permissions: allkeys`), ""),
		Entry(nil, user(`permissions: +ping`), ""),
		Entry(nil, user(`enabled: false`), ""),
		Entry(nil, user(`commands: {allow: [INFO], deny: ["@dangerous"]}`), `warns AllowedAndDenied: .*allow\[0\].*@dangerous.*"\+INFO" in permissions`),
		Entry(nil, user(`commands: {allow: ["config|get"], deny: [config]}`), `warns AllowedAndDenied`),
		Entry(nil, user(`commands: {allow: ["@pubsub"], deny: ["@all"]}`), `warns AllowedAndDenied`),
		Entry(nil, user(`commands: {allow: [config], deny: ["config|set", "@slow"]}`), ""),
		Entry(nil, user(`commands: {allow: ["@pubsub"], deny: [publish]}`), ""),
		Entry(nil, user(`commands: {allow: [get]}, keys: {readOnly: ["~app:*"]}`), `warns PrefixInPattern: .*remove the ~`),
		Entry(nil, user(`commands: {allow: [get]}, keys: {readOnly: ["%R~app:*"]}`), `warns PrefixInPattern: .*remove the %R~`),
		Entry(nil, user(`commands: {allow: [publish]}, channels: {patterns: ["&*"]}`), `warns PrefixInPattern: .*remove the &`),
		Entry(nil, `image: "valkey/valkey:9.2.0", `+user(`commands: {allow: [newcommand]}`), `warns UnverifiedUserRule`),
	)

	DescribeTable("on update", func(old, sent string, rules ...string) {
		Expect(admission.RulesOf(admission.Review(admission.Cluster("v1alpha2", old), admission.Cluster("v1alpha2", sent)).Refused)).To(ConsistOf(rules))
	}, admission.DescribeRow,
		Entry(nil, user(`commands: {allow: [gett]}`), `users: [{name: b}, {name: a, commands: {allow: [set, gett]}}]`),
		Entry(nil, user(`permissions: "+gett"`), user(`permissions: "+set +gett"`)),
		Entry(nil, user(`permissions: "#a"`), user(`permissions: "#b"`), "InvalidPermissions"),
		Entry(nil, user(`commands: {allow: [hgetdel]}`), on90+user(`commands: {allow: [hgetdel]}`), "InvalidUserCommand"),
	)

	DescribeTable("never show a password or a hash", func(fields string) {
		Expect(said("v1alpha2", user(fields))).To(And(
			ContainElement(HavePrefix("refuses")), HaveEach(Not(MatchRegexp("(?i)hunter2|5e5e")))))
	}, func(fields string) string { return fields },
		Entry(nil, `permissions: ">hunter2 +gett"`),
		Entry(nil, `permissions: "<hunter2"`),
		Entry(nil, `permissions: "hunter2"`),
		Entry(nil, `permissions: ">my -hunter2"`),
		Entry(nil, `permissions: "(>hunter2"`),
		Entry(nil, `permissions: "+get,>hunter2"`),
		Entry(nil, `permissions: "#`+strings.ToUpper(hash)+`"`),
		Entry(nil, `permissions: "(+get #`+hash+` )"`),
		Entry(nil, `commands: {allow: [">hunter2"]}`),
		Entry(nil, `keys: {readWrite: ["* >hunter2"]}`),
	)
})
