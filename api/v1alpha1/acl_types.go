package v1alpha1

import "valkey.io/valkey-operator/api/v1alpha2"

// ACL holds upstream's spelling of users from v0.9.0 on.
type ACL struct {
	// +listType=map
	// +listMapKey=name
	// +optional
	Users []ACLUser `json:"users,omitzero"`
}

// ACLUser is a v1alpha2.User with words in place of its flags.
type ACLUser struct {
	// +required
	Name string `json:"name"`

	// +kubebuilder:default=Enabled
	// +optional
	State UserState `json:"state,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Password *Password `json:"password,omitempty"`

	// +optional
	Preset v1alpha2.Preset `json:"preset,omitempty"`

	// +optional
	ConnectionSecret *v1alpha2.ConnectionSecret `json:"connectionSecret,omitempty"`

	// +optional
	Keys *v1alpha2.KeyPatterns `json:"keys,omitempty"`

	// +optional
	Channels *v1alpha2.ChannelPatterns `json:"channels,omitempty"`

	// +optional
	Commands *v1alpha2.CommandRules `json:"commands,omitempty"`

	// +optional
	Permissions string `json:"permissions,omitempty"`
}

// UserState spells a user's enabled.
// +kubebuilder:validation:Enum=Enabled;Disabled
type UserState string

// The states of a user.
const (
	UserEnabled  UserState = "Enabled"
	UserDisabled UserState = "Disabled"
)

// Password spells a user's nopass, resetpass and passwordSecret.
type Password struct {
	// +kubebuilder:default=Secret
	// +optional
	Type PasswordType `json:"type,omitempty"`

	// +optional
	Secret *v1alpha2.PasswordSecret `json:"secret,omitempty"`
}

// PasswordType says which passwords log a user in.
// +kubebuilder:validation:Enum=Secret;Any;Disabled
type PasswordType string

// The types of password. Any is nopass, and Disabled is resetpass.
const (
	PasswordSecret   PasswordType = "Secret"
	PasswordAny      PasswordType = "Any"
	PasswordDisabled PasswordType = "Disabled"
)
