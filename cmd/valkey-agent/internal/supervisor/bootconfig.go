package supervisor

import (
	"errors"
	"io/fs"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
)

// heldUser is a user that no server has. A replica that logs in as it cannot sync.
const heldUser = "_held"

// mountedConfig is the optional base file with the operator's file on top.
func (p *pod) mountedConfig() (string, error) {
	base, err := p.read(agent.BaseConfigDir, agent.ConfigFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	own, err := p.read(agent.ConfigDir, agent.ConfigFile)
	return base + "\n" + own + "\n", err
}

func wantsAppendOnly(config string) bool {
	want := false
	for line := range strings.Lines(strings.ToLower(config)) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == "appendonly" {
			want = strings.Trim(words[1], `"'`) == "yes"
		}
	}
	return want
}

// bootConfig is the lines that only the pod can know. They follow the mounted ones, and reach
// the server on its standard input, so that the password is in no file and no argument.
func (p *pod) bootConfig(rec decide.Record, holdReplication bool, users bootUsers, report agent.Report) string {
	var config strings.Builder
	set := func(name, value string) { config.WriteString(agent.ConfigLine(name, value)) }
	set("dir", p.path(agent.DataDir))
	set("dbfilename", rdbFile)
	set("appenddirname", aofDir)
	set("appendonly", yesNo(rec.AppendOnly))
	if name := p.appendFileName(); rec.AppendOnly && name != "" {
		// Under any other name the server would find no file, and start empty.
		set("appendfilename", name)
	}
	set("aclfile", users.path)
	set(agent.DirectiveReport, report.String())
	set("unixsocket", p.path(agent.RunDir, agent.SocketFile))
	// Sidecars may run as other users. The folder is the pod's own, and ACLs apply as on TCP.
	set("unixsocketperm", "666")
	if p.BindOwnIP {
		set("bind", p.IP)
		set("bind-source-addr", p.IP)
	}
	if p.settings.TLSServerName != "" {
		for name, path := range p.certificateConfig() {
			set(name, path)
		}
	}
	if p.settings.Mode() == agent.ModeCluster {
		set("cluster-config-file", nodesFile)
		set("cluster-announce-ip", p.IP)
		set(agent.DirectiveNodeName, p.settings.Name)
		set(agent.DirectiveNoFailover, "yes")
	}
	if p.settings.Mode() != agent.ModeStandalone {
		// A primary that takes both kinds of clients sees every replica at its own agent's address.
		set("replica-announce-ip", p.IP)
		set("primaryuser", replicationUser(holdReplication))
		set("primaryauth", p.replicationPassword)
	}
	if p.settings.Mode() == agent.ModeReplication && !rec.History.Alone {
		// Whatever it loads, it can neither take writes nor pass that on, until the operator has compared the copies.
		set("replicaof", agent.NobodyHost+" "+agent.NobodyPort)
	}
	return config.String()
}

func (p *pod) certificateConfig() map[string]string {
	return map[string]string{
		"tls-ca-cert-file": p.trustedCAs(),
		"tls-cert-file":    p.path(agent.TLSDir, agent.CertFile),
		"tls-key-file":     p.path(agent.TLSDir, agent.KeyFile),
	}
}

func replicationUser(held bool) string {
	if held {
		return heldUser
	}
	return agent.ReplicationUser
}

func yesNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}
