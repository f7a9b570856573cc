package v1alpha2

// User is one ACL user. Its rules apply in this order: on or off, passwords, keys,
// channels, the preset's commands, allowed commands, denied commands, permissions.
type User struct {
	// Name is the user's name. Names that begin with an underscore are the operator's.
	// The user "default" has a generated password unless it is declared here.
	// +required
	Name string `json:"name"`

	// Enabled lets the user log in. Setting it to false also closes the user's connections.
	// +kubebuilder:default=true
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Preset is ReadOnly, ReadWrite or Admin. It gives commands, every key unless keys is set,
	// and every channel unless channels is set.
	// +optional
	Preset Preset `json:"preset,omitempty"`

	// ConnectionSecret asks for a Secret with all that an application needs to connect as this user.
	// +optional
	ConnectionSecret *ConnectionSecret `json:"connectionSecret,omitempty"`

	// PasswordSecret says where the user's passwords are.
	// +optional
	PasswordSecret *PasswordSecret `json:"passwordSecret,omitempty"`

	// NoPass lets the user log in with any password.
	// +kubebuilder:default=false
	// +optional
	NoPass *bool `json:"nopass,omitempty"`

	// ResetPass gives the user no password at all, so that none logs it in.
	// +kubebuilder:default=false
	// +optional
	ResetPass *bool `json:"resetpass,omitempty"`

	// Keys are the key patterns that the user may reach.
	// +optional
	Keys *KeyPatterns `json:"keys,omitempty"`

	// Channels are the Pub/Sub channels that the user may reach.
	// +optional
	Channels *ChannelPatterns `json:"channels,omitempty"`

	// Commands are the commands that the user may and may not run.
	// +optional
	Commands *CommandRules `json:"commands,omitempty"`

	// Permissions are further rules in the syntax of ACL SETUSER, applied last.
	// +optional
	Permissions string `json:"permissions,omitempty"`
}

// Preset is a set of rights for a common kind of user.
// +kubebuilder:validation:Enum=ReadOnly;ReadWrite;Admin
type Preset string

// The presets.
const (
	PresetReadOnly  Preset = "ReadOnly"
	PresetReadWrite Preset = "ReadWrite"
	PresetAdmin     Preset = "Admin"
)

// ConnectionSecret is a Secret that the operator writes for an application.
type ConnectionSecret struct {
	// Name is the Secret's name. A Secret that the operator did not make for this purpose is never overwritten.
	// +required
	Name string `json:"name"`
}

// PasswordSecret locates a user's passwords.
type PasswordSecret struct {
	// Name is the Secret's name. When absent it is NAME-users.
	// +optional
	Name string `json:"name,omitempty"`

	// Keys are the Secret's keys, each one a valid password, so that two can overlap
	// during a rotation. A connection Secret holds the first. When absent the key is the user's name. A value of "#" and 64
	// hex digits is taken as a SHA-256 hash.
	// +optional
	Keys []string `json:"keys,omitzero"`

	// Generate writes a random password under each key that does not exist yet,
	// creating the Secret if need be.
	// +optional
	Generate *bool `json:"generate,omitempty"`
}

// KeyPatterns are glob patterns of keys, by the access they give.
type KeyPatterns struct {
	// ReadWrite are the keys that the user may read and write.
	// +optional
	ReadWrite []string `json:"readWrite,omitzero"`

	// ReadOnly are the keys that the user may read.
	// +optional
	ReadOnly []string `json:"readOnly,omitzero"`

	// WriteOnly are the keys that the user may write.
	// +optional
	WriteOnly []string `json:"writeOnly,omitzero"`
}

// ChannelPatterns are glob patterns of Pub/Sub channels.
type ChannelPatterns struct {
	// Patterns are the channels that the user may publish and subscribe to.
	// +optional
	Patterns []string `json:"patterns,omitzero"`
}

// CommandRules name commands (get), subcommands (config|get) and categories (@read).
type CommandRules struct {
	// Allow are the commands, subcommands and categories that the user may run.
	// +optional
	Allow []string `json:"allow,omitzero"`

	// Deny are taken away again from what allow gives.
	// +optional
	Deny []string `json:"deny,omitzero"`
}
