package podspec

import (
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Kubernetes' own bounds.
const (
	maxSysctlName      = 253
	maxAppArmorProfile = 4095
	maxCredentialSpec  = 64 << 10
)

var (
	sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)
	// windowsUser is an optional NetBIOS or DNS domain, then a user.
	windowsUser = regexp.MustCompile(`^(([^\\/:*?"<>|.[:cntrl:]][^\\/:*?"<>|[:cntrl:]]{0,14}|[a-zA-Z0-9][a-zA-Z0-9.-]{0,254})\\)?[^"/\\:;|=,+*?<>@\[\][:cntrl:]]{1,104}$`)
)

// PodSecurity checks a pod's security context.
func (p Problems) PodSecurity(path string, s *corev1.PodSecurityContext) {
	p.id(path+".runAsUser", s.RunAsUser)
	p.id(path+".runAsGroup", s.RunAsGroup)
	p.id(path+".fsGroup", s.FSGroup)
	for i := range s.SupplementalGroups {
		p.id(fault.Item(path+".supplementalGroups", i), &s.SupplementalGroups[i])
	}
	seen := map[string]bool{}
	for i, sysctl := range s.Sysctls {
		at := fault.Item(path+".sysctls", i) + ".name"
		if len(sysctl.Name) > maxSysctlName || !sysctlName.MatchString(sysctl.Name) {
			p.Add(at, sysctl.Name, "must be the name of a sysctl, such as net.core.somaxconn")
		} else if seen[sysctl.Name] {
			p.Add(at, sysctl.Name, "is set twice; keep one")
		}
		seen[sysctl.Name] = true
	}
	oneOfIfSet(p, path+".fsGroupChangePolicy", s.FSGroupChangePolicy, corev1.FSGroupChangeOnRootMismatch, corev1.FSGroupChangeAlways)
	oneOfIfSet(p, path+".supplementalGroupsPolicy", s.SupplementalGroupsPolicy, corev1.SupplementalGroupsPolicyMerge, corev1.SupplementalGroupsPolicyStrict)
	oneOfIfSet(p, path+".seLinuxChangePolicy", s.SELinuxChangePolicy, corev1.SELinuxChangePolicyRecursive)
	p.profiles(path, s.SeccompProfile, s.AppArmorProfile)
	p.windows(path+".windowsOptions", s.WindowsOptions)
}

func (p Problems) security(path string, s *corev1.SecurityContext) {
	if s == nil {
		return
	}
	p.id(path+".runAsUser", s.RunAsUser)
	p.id(path+".runAsGroup", s.RunAsGroup)
	oneOfIfSet(p, path+".procMount", s.ProcMount, corev1.DefaultProcMount) // Unmasked needs hostUsers, which no spec can set
	if !ptr.Deref(s.AllowPrivilegeEscalation, true) {
		const fix = "cannot be combined with allowPrivilegeEscalation false, the operator's default; remove it, or set that to true"
		if ptr.Deref(s.Privileged, false) {
			p.Add(path+".privileged", true, fix)
		}
		if s.Capabilities != nil && slices.Contains(s.Capabilities.Add, "CAP_SYS_ADMIN") {
			p.Add(path+".capabilities.add", "CAP_SYS_ADMIN", fix)
		}
	}
	p.profiles(path, s.SeccompProfile, s.AppArmorProfile)
	p.windows(path+".windowsOptions", s.WindowsOptions)
}

func (p Problems) id(path string, id *int64) {
	if id != nil && (*id < 0 || *id > math.MaxInt32) {
		p.Add(path, *id, "must be from 0 to %d", math.MaxInt32)
	}
}

func (p Problems) profiles(path string, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	profile := func(path, profileType string, local *string) {
		oneOf(p, path+".type", profileType, "RuntimeDefault", "Localhost", "Unconfined")
		if (profileType == "Localhost") != (local != nil) {
			p.Add(path+".localhostProfile", nil, "goes together with type Localhost; set both, or neither")
		}
	}
	if seccomp != nil {
		profile(path+".seccompProfile", string(seccomp.Type), seccomp.LocalhostProfile)
		p.relativePath(path+".seccompProfile.localhostProfile", ptr.Deref(seccomp.LocalhostProfile, ""))
	}
	if appArmor != nil {
		profile(path+".appArmorProfile", string(appArmor.Type), appArmor.LocalhostProfile)
		if name := appArmor.LocalhostProfile; name != nil && (*name == "" || *name != strings.TrimSpace(*name) || len(*name) > maxAppArmorProfile) {
			p.Add(path+".appArmorProfile.localhostProfile", *name, "must be 1 to %d characters, with no space at either end", maxAppArmorProfile)
		}
	}
}

func (p Problems) windows(path string, options *corev1.WindowsSecurityContextOptions) {
	if options == nil {
		return
	}
	if name := options.GMSACredentialSpecName; name != nil {
		p.ObjectName(path+".gmsaCredentialSpecName", "GMSACredentialSpec", *name)
	}
	if spec := options.GMSACredentialSpec; spec != nil && (*spec == "" || len(*spec) > maxCredentialSpec) {
		p.Add(path+".gmsaCredentialSpec", nil, "must hold 1 byte to 64 KiB; remove it, since Valkey runs on Linux")
	}
	if name := options.RunAsUserName; name != nil {
		if user := (*name)[strings.LastIndexByte(*name, '\\')+1:]; !windowsUser.MatchString(*name) || strings.Trim(user, ". ") == "" {
			p.Add(path+".runAsUserName", *name, `must be USER or DOMAIN\USER; remove it, since Valkey runs on Linux`)
		}
	}
	if ptr.Deref(options.HostProcess, false) {
		p.Add(path+".hostProcess", true, "needs the host's network, which the pod does not use; remove it")
	}
}
