package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
)

// mountedUsers are the users of the mounted ACL file.
func (p *pod) mountedUsers() (users []servers.User, err error) {
	file, err := p.read(agent.UsersDir, agent.ACLFile)
	for line := range strings.Lines(file) {
		if words := strings.Fields(line); len(words) >= 2 {
			users = append(users, servers.User{Name: words[1], Rules: words[2:]})
		}
	}
	return users, err
}

// bootUsers is the ACL file that the server starts with.
type bootUsers struct {
	path string
	// afterLoad is the default user as it must be once the data is loaded; nil if the file has it so.
	afterLoad *servers.User
}

// prepareUsers keeps the mounted file unless its default user would lose data or be open unasked.
// Then that user starts with every right and turned off, so that only the loading server acts as it.
func (p *pod) prepareUsers(rec decide.Record) (bootUsers, error) {
	boot := bootUsers{path: p.path(agent.UsersDir, agent.ACLFile)}
	users, err := p.mountedUsers()
	if err != nil {
		return boot, err
	}
	switch i := slices.IndexFunc(users, func(user servers.User) bool { return user.Name == agent.DefaultUser }); {
	case i < 0 && p.settings.Closed: // the operator gives it its password
	case i >= 0 && rec.AppendOnly && !agent.LoadsEverything(users[i].Rules):
		boot.afterLoad = new(users[i])
		users = slices.Delete(users, i, i+1)
	default:
		return boot, nil
	}
	var file strings.Builder
	for _, user := range append(users, servers.User{Name: agent.DefaultUser, Rules: append([]string{"off"}, agent.LoadingRights...)}) {
		file.WriteString("user " + user.Name + " " + strings.Join(user.Rules, " ") + "\n")
	}
	boot.path = p.path(agent.RunDir, agent.ACLFile)
	return boot, replaceFile(boot.path, []byte(file.String()), 0o600)
}

// finishBootUsers gives the default user its own rules, and has ACL LOAD read the mounted file from here on.
func (m *monitor) finishBootUsers(ctx context.Context) error {
	if m.users.afterLoad == nil {
		return nil
	}
	if err := m.conn.ApplyUser(ctx, *m.users.afterLoad); err != nil && !servers.Refused(err) {
		return err
	} else if err != nil {
		slog.Error("the default user stays off, since the server refuses its rules; see the condition ACLApplied")
	}
	m.users.afterLoad = nil
	return errors.Join(os.Remove(m.users.path), os.Symlink(m.pod.path(agent.UsersDir, agent.ACLFile), m.users.path))
}

// restoreSystemUsers puts back those that someone has deleted. The operator repairs any other change.
func (m *monitor) restoreSystemUsers(ctx context.Context) error {
	present, err := m.conn.UserNames(ctx)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc([]string{agent.ReplicationUser, agent.ExporterUser}, func(name string) bool { return slices.Contains(present, name) })
	return m.pod.restoreUsers(ctx, m.conn, missing...)
}

// restoreOperator is for a server that refuses the operator's user, and so the agent's usual login too.
func (m *monitor) restoreOperator(ctx context.Context) error {
	if time.Since(m.triedRescue) < mountsInterval {
		return nil
	}
	m.triedRescue = time.Now()
	endpoint := m.pod.localEndpoint()
	endpoint.Username = agent.RescueUser
	conn, err := servers.Dial(ctx, endpoint)
	if err != nil {
		return err
	}
	defer conn.Close()
	return m.pod.restoreUsers(ctx, conn, agent.OperatorUser)
}

func (p *pod) restoreUsers(ctx context.Context, conn *servers.Conn, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	users, err := p.mountedUsers()
	for _, user := range users {
		if slices.Contains(names, user.Name) {
			slog.Warn("restoring a system user that was deleted or changed", "user", user.Name)
			err = errors.Join(err, conn.ApplyUser(ctx, user))
		}
	}
	return err
}
