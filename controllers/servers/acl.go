package servers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/agent"
)

// User is one line of an ACL file.
type User struct {
	Name  string
	Rules []string
}

// passwordRule matches a rule that adds or removes a password or a hash, as a server's error quotes it.
var passwordRule = regexp.MustCompile(`'(.*[( ])?[<>#!].*'`)

// redacted is an error whose text shows no password.
type redacted struct{ cause error }

func (r redacted) Error() string {
	return passwordRule.ReplaceAllString(r.cause.Error(), "(a password)")
}
func (r redacted) Unwrap() error { return r.cause }

// ApplyUsers makes the server's users exactly these, closes the connections of removed
// and disabled ones, and reads the result back. One refused user does not hold up the others.
func (c *Conn) ApplyUsers(ctx context.Context, users []User) error {
	present, err := c.UserNames(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, user := range users {
		present = slices.DeleteFunc(present, func(name string) bool { return name == user.Name })
		if err := c.applyUser(ctx, user); Refused(err) {
			failures = append(failures, redacted{fmt.Errorf("user %q: %w", user.Name, err)})
		} else if err != nil {
			return fmt.Errorf("user %q: %w", user.Name, err)
		}
	}
	if len(present) > 0 {
		failures = append(failures, c.run(ctx, append([]string{"ACL", "DELUSER"}, present...)...))
	}
	return errors.Join(failures...)
}

// UserNames lists the server's users.
func (c *Conn) UserNames(ctx context.Context) ([]string, error) {
	names, err := c.do(ctx, "ACL", "USERS").AsStrSlice()
	if err != nil {
		return nil, fmt.Errorf("ACL USERS: %w", err)
	}
	return names, nil
}

// UsersDigest changes whenever any of the server's users does.
func (c *Conn) UsersDigest(ctx context.Context) ([sha256.Size]byte, error) {
	lines, err := c.do(ctx, "ACL", "LIST").AsStrSlice()
	if err != nil {
		return [sha256.Size]byte{}, fmt.Errorf("ACL LIST: %w", err)
	}
	return sha256.Sum256([]byte(strings.Join(lines, "\n"))), nil
}

// ApplyUser makes one user exactly this.
func (c *Conn) ApplyUser(ctx context.Context, user User) error {
	if err := c.applyUser(ctx, user); err != nil {
		return redacted{err}
	}
	return nil
}

// AddPassword lets a user log in with one more password.
func (c *Conn) AddPassword(ctx context.Context, user, password string) error {
	return c.run(ctx, "ACL", "SETUSER", user, fmt.Sprintf("#%x", sha256.Sum256([]byte(password))))
}

func (c *Conn) applyUser(ctx context.Context, user User) error {
	if len(user.Rules) > 0 && user.Rules[0] == "off" && agent.LoadsEverything(user.Rules) {
		// Its sessions must end before it gains rights that they never had.
		if err := errors.Join(c.run(ctx, "ACL", "SETUSER", user.Name, "off"), c.run(ctx, "CLIENT", "KILL", "USER", user.Name)); err != nil {
			return err
		}
	}
	// One command is atomic, so no client ever meets the user half reset.
	if err := c.run(ctx, append([]string{"ACL", "SETUSER", user.Name, "reset"}, user.Rules...)...); err != nil {
		return err
	}
	stored, err := c.do(ctx, "ACL", "GETUSER", user.Name).AsMap()
	if err != nil {
		return fmt.Errorf("ACL GETUSER: %w", err)
	}
	list := func(name string) []string {
		field := stored[name]
		values, _ := field.AsStrSlice() // an absent list confirms nothing, which is reported below
		return values
	}
	for _, hash := range user.hashes() {
		if !slices.Contains(list("passwords"), hash) {
			return errors.New("the server did not keep one of the passwords")
		}
	}
	if slices.Contains(list("flags"), "on") {
		return nil
	}
	// Turning a user off leaves its sessions working.
	return c.run(ctx, "CLIENT", "KILL", "USER", user.Name)
}

// hashes are the password hashes that the rules leave in place.
func (u User) hashes() []string {
	var hashes []string
	for _, rule := range u.Rules {
		switch lower := strings.ToLower(rule); {
		case strings.HasPrefix(rule, "#"):
			hashes = append(hashes, rule[1:])
		case lower == "nopass", lower == "resetpass", lower == "reset", strings.HasPrefix(rule, "!"), strings.HasPrefix(rule, "<"):
			hashes = nil
		}
	}
	return hashes
}
