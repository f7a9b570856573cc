# The source of docs/reference/rules.md: one example for each rule, which the generator runs.
# An example is a v1alpha2 ValkeyCluster called c with {shards: 3, replicas: 1}, unless it says otherwise.
# Each such example is run on a Valkey too, unless it is clusterOnly. nameTaken says that the other kind has the name.
# old, oldMetadata and status are the stored side of an update. stored takes the message from the audit of stored objects.
# After a change, run: make generate
- title: Names and limits
  rules:
  - rule: LimitExceeded
    about: >-
      More servers, users, ACL rules, directives, containers or bytes than the [limits](admission.md#limits) allow.
      A spec that is refused for this meets no other rule on the spec.
    spec: "replicas: 51"
  - rule: NameTooLong
    about: >-
      A name that leaves no room for what is derived from it. With StatefulSets a node's name has at most 45 characters, a Valkey's 43 and a cluster's 41,
      less one for each further digit of its highest shard and node index. A scale-out that adds a digit is checked too.
    name: a-name-that-just-fits-with-ten-shards-eu1
    clusterOnly: true
    old: "shards: 10"
    spec: "shards: 11"
  - {rule: InvalidName, about: A name with a dot. Only a node that runs as a Deployment and announces no hostname may have one., name: cache.eu}
  - {rule: NameTaken, about: A new Valkey or ValkeyCluster with the name of one of the other kind in its namespace., nameTaken: true}
  - rule: InvalidFailoverRequest
    about: "Setting or changing the annotation `valkey.io/failover` to something that names none of the object's nodes. On a create the indices may be too high, so that a backup restores."
    metadata: "annotations: {valkey.io/failover: valkey-c-0-1-0}"
  - {rule: ShardsMissing, about: "No `shards`, which the schema of v1alpha1 cannot require.", version: v1alpha1, spec: "shards: null"}
  - {rule: InvalidRollout, clusterOnly: true, about: "A `maxParallelShards` that is neither a positive number nor a percentage.", spec: "rollout: {maxParallelShards: 0%}"}
  - {rule: UnknownField, about: "A field that the API does not have, at any depth of `spec`, whatever the client's `--validate`.", spec: "persistance: {size: 1Gi}"}
  - {rule: UnreadableSpec, about: "A value that passes the schema but cannot be decoded, or a quantity with an exponent of three digits or more.", spec: 'resources: {limits: {cpu: "1e999"}}'}
  - {rule: TopologyLabelsIncomplete, about: "Some but not all of a node's topology labels: three for a cluster, two for a Valkey.", kind: ValkeyNode, metadata: 'labels: {valkey.io/cluster: c, valkey.io/shard-index: "0"}'}
  - {rule: TopologyLabelMalformed, about: "An empty topology label, or an index that is not a plain decimal.", kind: ValkeyNode, metadata: 'labels: {valkey.io/cluster: c, valkey.io/shard-index: "0", valkey.io/node-index: "01"}'}
  - {rule: TopologyLabelsMixed, about: "A Valkey's topology labels beside a cluster's. A stored node may drop the Valkey's.", kind: ValkeyNode, metadata: 'labels: {valkey.io/cluster: c, valkey.io/shard-index: "0", valkey.io/node-index: "0", valkey.io/instance: v}'}
- title: Valkey only
  rules:
  - {rule: ClusterOnlySetting, about: "`preferredEndpointType: Hostname`.", kind: Valkey, spec: "networking: {discovery: {preferredEndpointType: Hostname}}"}
  - rule: InvalidServiceAnnotation
    about: "Annotations that the API server would refuse on a Service, also among those that Kubernetes reads itself, and the operator's own `valkey.io/managed-annotations`."
    kind: Valkey
    spec: "services: {primary: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 10.0.0.0/8}}}"
- title: Pods
  rules:
  - {rule: InvalidPodMetadata, about: "`podLabels` or `podAnnotations` that the API server would refuse, also in the annotations that Kubernetes reads itself.", spec: "podLabels: {team: data platform}"}
  - {rule: OwnedPodMetadata, about: "A label or annotation that the operator or the workload's controller sets. A label that repeats the value of every pod passes.", spec: "podLabels: {app.kubernetes.io/name: cache}"}
  - rule: InvalidContainer
    about: >-
      What the API server would refuse in a container once `containers`, `resources` and `exporter` are merged:
      names, ports, variables, mounts, resources, probes, hooks and security contexts.
    spec: "resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}"
  - rule: ContainerCannotStart
    about: "What the kubelet would never bring to Ready: root under `runAsNonRoot`, a memory limit below 6Mi, `volumeDevices`, or a readiness or startup probe on an undeclared port name."
    spec: "resources: {limits: {memory: 512m}}"
  - rule: ProcessCannotStart
    about: >-
      What Linux would refuse: a variable, an argument or a word of a probe's or a hook's command with 128 KiB or more, over 1 MiB of variables and arguments in one container,
      a NUL character in any of them, or a path that no file can have. A variable counts as `NAME=value`, and each `$(NAME)` as the value that replaces it.
    spec: 'containers: [{name: server, env: [{name: TOKEN, value: "a\0b"}]}]'
  - {rule: InvalidServerArgument, about: "`args` of the container `server` that name a directive wrongly, give it a bad value, or set one that the operator owns.", spec: "containers: [{name: server, args: [--maxmemory-polcy, noeviction]}]"}
  - {rule: ServerOverridden, about: "A `command` on the container `server`, or a mount that displaces one of the operator's.", spec: "containers: [{name: server, command: [valkey-server]}]"}
  - {rule: InvalidPodSecurityContext, about: "A `podSecurityContext` that the API server would refuse once it is laid over the default.", spec: "podSecurityContext: {seccompProfile: {type: Localhost}}"}
  - {rule: InvalidImage, about: "An image reference that the kubelet cannot parse, in any container.", spec: "image: https://example.com/valkey:9.1.0"}
  - rule: ImageTooOld
    about: "A server image whose tag names a version before 9.0. Tags below 7 count only on `valkey/valkey` and `redis`; elsewhere they are taken as the maker's own numbering."
    spec: "image: valkey/valkey:8.1.3"
  - {rule: InvalidReference, about: "A name of a service account, priority class or storage class that the API server would refuse.", spec: "serviceAccountName: Valkey"}
  - {rule: ImpossibleReference, about: "A Secret, ConfigMap, Service or issuer that can never exist. One that does not exist yet passes.", spec: "imagePullSecrets: [{name: pull_secret}]"}
  - {rule: InvalidHostname, about: "A `clusterDomain`, `announceHostname` or `tls.serverName` that is no DNS name, or makes one too long.", spec: "networking: {clusterDomain: .cluster.local}"}
  - rule: InvalidClientAuth
    about: "`ca` or `certificateUser` with the mode `Disabled`, a `certificateUser` that the server lacks, an entry of `ca` that can never be read, or a directive that says otherwise."
    spec: "networking: {tls: {certificates: {server: {secretName: tls}}, clientAuth: {mode: Disabled, certificateUser: CN}}}"
  - {rule: CertificateMissing, about: TLS with no certificate., spec: "networking: {tls: {certificates: {server: {}}}}"}
  - {rule: GracePeriodTooShort, about: "An explicit grace period that does not cover a hand-over, or `shutdown-timeout` + 5 where that is set.", spec: "terminationGracePeriodSeconds: 14"}
  - {rule: PersistenceOnDeployment, about: A volume on a Deployment., spec: "workloadType: Deployment, persistence: {size: 1Gi}"}
  - {rule: InvalidVolumeSize, about: "A size below 1Mi, such as one with no unit.", spec: "persistence: {size: 8}"}
- title: Placement
  rules:
  - {rule: InvalidPlacement, about: "What the API server would refuse in `nodeSelector`, `tolerations`, `affinity` or `topologySpreadConstraints`.", spec: "scheduling: {tolerations: [{key: dedicated, operator: Exists, value: cache}]}"}
  - rule: UnmatchablePlacement
    about: "What no Kubernetes node can match: a malformed `topologyKey`, `Gt` or `Lt` with no number, or only empty required terms."
    spec: "scheduling: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: my zone, whenUnsatisfiable: DoNotSchedule}]}"
  - {rule: SpreadConflict, clusterOnly: true, about: "Two spread rules, or a rule and a constraint of your own, with the same key and strength.", spec: "scheduling: {node: {spread: {primaries: {mode: Required}, pods: {mode: Required}}}}"}
  - {rule: PinningConflict, about: "Zone pinning with a zone spread, a `nodeSelector` on the zone, or a zone listed twice.", spec: "scheduling: {zone: {pinning: {zones: [a, b]}, spread: {shard: {mode: Required}}}}"}
- title: Config
  rules:
  - {rule: InvalidConfigType, about: "A value that is not a string, a whole number or a boolean.", spec: "config: {save: [900, 1]}"}
  - {rule: UnknownDirective, about: "A name that the server image's version does not have, or a dotted name where no module can be loaded.", spec: "config: {maxmemory-polcy: allkeys-lru}"}
  - rule: InvalidDirectiveValue
    about: >-
      A value that this version would not parse, by type, range, choices or the directive's own grammar. Also refused, though a server would take them:
      a control character, a size with no number, a number that overflows, a hexadecimal percentile, stray spaces or quotes in a list, and an `appendfilename`
      over 241 bytes. On an unknown version a wrong form is still refused, and a new choice or range only warns.
    spec: "config: {maxmemory: 1Gi}"
  - {rule: InvalidTimeout, clusterOnly: true, about: "A `cluster-manual-failover-timeout` or `shutdown-timeout` that the server would not parse.", spec: "config: {cluster-manual-failover-timeout: 5s}"}
  - {rule: OwnedDirective, about: "A directive that the operator sets itself, under any alias or case. On a Valkey, also every `cluster-*` directive. The value that is in force anyway, such as `port: 6379`, passes.", spec: "config: {requirepass: secret}"}
  - {rule: ForbiddenDirective, about: "`include`, `user` and `rename-command`. `loadmodule` passes.", spec: "config: {include: /more.conf}"}
  - {rule: ConflictingDirectives, about: "One setting given twice, by case or by alias, with different values.", spec: "config: {replica-priority: 1, slave-priority: 2}"}
  - rule: UnusableDirective
    about: >-
      A value that parses, but stops the server from starting in its pod (a `logfile` in a read-only folder, `rdma-port` with no device, bad TLS protocols
      or ciphers) or shuts the operator out (`protected-mode` while `default` has no password, too few `maxclients`, neither TLS 1.2 nor 1.3).
    spec: "config: {protected-mode: yes}, users: [{name: default, nopass: true}]"
  - {rule: MaxMemoryAboveLimit, about: "A `maxmemory` at or above the server container's memory limit.", spec: "resources: {limits: {memory: 1Gi}}, config: {maxmemory: 2gb}"}
- title: Users
  rules:
  - {rule: ReservedUserName, about: "A name that begins with `_`.", spec: "users: [{name: _operator, nopass: true}]"}
  - {rule: InvalidUserName, about: A name that is not one word., spec: "users: [{name: my app, nopass: true}]"}
  - {rule: InvalidUserPattern, about: "A key or channel pattern with a space or a control character, or one that follows `*` or `acl-pubsub-default allchannels`.", spec: "users: [{name: app, keys: {readWrite: [a b]}}]"}
  - {rule: InvalidUserCommand, about: "A command, subcommand or category that the image's version does not have, or a first argument that is denied or has a quote.", spec: "users: [{name: app, commands: {allow: [gett]}}]"}
  - {rule: InvalidPermissions, about: "`permissions` that the server would not load, selectors included. Also refused: a quote inside a selector, and removing a password that no earlier word adds.", spec: 'users: [{name: app, permissions: "+get (~a:* +set"}]'}
  - {rule: ConflictingPasswordFlags, about: "`nopass` together with `resetpass`.", spec: "users: [{name: app, nopass: true, resetpass: true}]"}
  - {rule: InvalidPasswordSecret, about: "A password Secret or key that can never exist, or `generate` into one of the operator's own Secrets.", spec: "users: [{name: app, passwordSecret: {name: App_Users}}]"}
  - {rule: InvalidConnectionSecret, about: "A connection Secret whose name is invalid or in use for something else, or whose user has no password in a Secret.", spec: "users: [{name: app, preset: ReadWrite, connectionSecret: {name: c-users}}]"}
- title: Access
  rules:
  - rule: OpenService
    about: >-
      `networking.external`, or a Valkey's Service of type `NodePort` or `LoadBalancer`, while a user needs no password.
    spec: "users: [{name: default, nopass: true, preset: ReadOnly}], networking: {external: {mode: LoadBalancer}}"
  - rule: InvalidExternal
    about: >-
      In `networking.external`, annotations, source ranges or a host name that cannot work, and settings that announce another address.
      On a node, a malformed `externalAddress`.
    spec: "networking: {external: {mode: NodePort, sourceRanges: [192.0.2.0/24]}}"
  - {rule: ExternalChanged, clusterOnly: true, about: "On a cluster, a change from load balancers to node ports, or away from a `hostname`.", old: "networking: {external: {mode: LoadBalancer}}", spec: "networking: {external: {mode: NodePort}}"}
  - {rule: InvalidNetworkPolicy, about: "A peer that the API server would refuse in a NetworkPolicy.", spec: "networking: {networkPolicy: {clients: [{ipBlock: {cidr: 192.0.2.7}}]}}"}
  - {rule: InvalidExtraName, about: "An entry of `extraNames` that is no DNS name or address, or `extraNames` with no issuer.", spec: "networking: {tls: {certificates: {server: {issuerRef: {name: ca}, extraNames: ['cache.example.com:6379']}}}}"}
- title: Changes
  rules:
  - rule: VolumeBelowData
    about: >-
      New volumes, as for another class or a smaller size, of less than twice `status.usedMemory`. The roll checks again before it replaces a pod.
    status: "usedMemory: 600Mi"
    old: "persistence: {size: 4Gi}"
    spec: "persistence: {size: 1Gi}"
  - rule: VolumeShrunk
    kind: ValkeyNode
    about: >-
      On a node, a size lowered below `status.volumeSize`, which its claim has accepted. So a growth that the storage class refused can be taken back,
      and any size passes while no claim exists. Until the operator has reported a status, the stored size is the floor.
    old: "persistence: {size: 2Gi}"
    spec: "persistence: {size: 1Gi}"
  - rule: MemoryBelowData
    about: >-
      A lower memory limit or `maxmemory` that leaves less room for data than `status.usedMemory`. That figure can be a minute old,
      so the roll checks again before it restarts a pod.
    status: "usedMemory: 600Mi"
    old: "resources: {limits: {memory: 1Gi}}"
    spec: "resources: {limits: {memory: 512Mi}}"
  - {rule: StorageClassChanged, kind: ValkeyNode, about: "On a node, another class, unless the status shows that no claim and no server exist yet.", old: "persistence: {size: 1Gi}", spec: "persistence: {size: 1Gi, storageClassName: fast}"}
  - {rule: PersistenceToggled, kind: ValkeyNode, about: "On a node, adding or removing `persistence`.", old: "", spec: "persistence: {size: 1Gi, reclaimPolicy: Retain}"}
  - {rule: WorkloadTypeChanged, about: "Another `workloadType`.", old: "", spec: "workloadType: Deployment"}
  - rule: TLSToggled
    about: >-
      Removing TLS while `status.listeners` is `TLS`, and turning it on or off while a pod of upstream's operator is left or in a node.
      Another Secret or spelling passes.
    status: "listeners: TLS"
    old: "networking: {tls: {certificates: {server: {secretName: tls}}}}"
  - {rule: PinningChanged, about: "Another list of pinned zones, unless the status shows that no claim and no server exist yet. Adding or removing pinning passes.", old: "scheduling: {zone: {pinning: {zones: [a, b]}}}", spec: "scheduling: {zone: {pinning: {zones: [a, c]}}}"}
  - rule: TopologyLabelChanged
    about: Changing or removing a valid topology label. A malformed set can be repaired, or removed whole.
    kind: ValkeyNode
    oldMetadata: 'labels: {valkey.io/cluster: c, valkey.io/shard-index: "0", valkey.io/node-index: "0"}'
    metadata: 'labels: {valkey.io/cluster: c, valkey.io/shard-index: "1", valkey.io/node-index: "0"}'
- title: Backups and imports
  rules:
  - rule: InvalidStorage
    about: "A bucket, prefix, endpoint, region or Secret name that no store would take; no credentials, or two kinds; the servers' own service account."
    spec: "backup: {continuous: true, storage: {s3: {bucket: s3://backups/shop, credentialsSecret: {name: s3}}}}"
  - {rule: InvalidBackup, about: "A `schedule` or a `retention` that cannot be read, or `resources` that no pod can have.", spec: "backup: {continuous: true, retention: 2 weeks, storage: {s3: {bucket: backups, credentialsSecret: {name: s3}}}}"}
  - {rule: InvalidRecovery, about: "A `source`, `backup` or `targetTime` that cannot be read, or both of the last two.", spec: "bootstrap: {recovery: {source: shop, targetTime: '2026-03-01 09:30', storage: {s3: {bucket: backups, credentialsSecret: {name: s3}}}}}"}
  - rule: BootstrapChanged
    about: "Adding or changing `bootstrap`, but for its `resources`, or removing it before the recovery is complete."
    old: ""
    spec: "bootstrap: {recovery: {source: shop, storage: {s3: {bucket: backups, credentialsSecret: {name: s3}}}}}"
  - {rule: InvalidTarget, about: A target's name that no object can have., kind: ValkeyBackup, spec: "target: {kind: Valkey, name: valkey/shop}"}
  - {rule: TargetChanged, about: A change of the target of a ValkeyBackup or a ValkeyImport., kind: ValkeyBackup, old: "target: {kind: Valkey, name: shop}", spec: "target: {kind: Valkey, name: cart}"}
  - rule: InvalidImport
    about: "A source's address, Secret name or server name that cannot be used, or `resources` that no pod can have."
    kind: ValkeyImport
    spec: "target: {kind: Valkey, name: shop}, source: {address: 'redis://old-redis'}"
  - rule: CutOverUndone
    about: "Taking `cutOver` back once the target has been opened."
    kind: ValkeyImport
    old: "target: {kind: Valkey, name: shop}, source: {address: 'old-redis:6379'}, cutOver: true"
    status: "state: Complete"
    spec: "target: {kind: Valkey, name: shop}, source: {address: 'old-redis:6379'}, cutOver: false"
- title: Older spellings
  rules:
  - {rule: LegacyFields, about: "On a cluster or a Valkey, a flat `affinity`, `nodeSelector`, `tolerations`, `topologySpreadConstraints` or `priorityClassName`; in v1alpha2, also the older TLS spellings.", spec: "nodeSelector: {disk: ssd}"}
  - {rule: ConflictingSpellings, about: Two spellings of one setting with different values., version: v1alpha1, spec: "tls: {certificate: {secretName: a}}, networking: {tls: {certificate: {secretName: b}}}"}
  - {rule: InvalidDisruptionBudget, about: "A v1alpha1 `podDisruptionBudget` that is neither a string nor an object.", version: v1alpha1, spec: "podDisruptionBudget: 1"}
  - rule: HiddenLegacyField
    about: A server-side apply that changes version and would lose an older spelling.
    metadata: 'managedFields: [{manager: helm, operation: Apply, apiVersion: valkey.io/v1alpha2, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:affinity": {}}}}]'
  - {rule: MarkerExtended, clusterOnly: true, about: "Adding to [the marker annotation](api-versions.md#the-marker).", old: "", metadata: "annotations: {valkey.io/legacy-fields: spec.affinity}"}
- title: Warnings
  rules:
  - {rule: NoRedundancy, about: A cluster or a Valkey with no replica and no volume., spec: "replicas: 0"}
  - {rule: RedundancyRemoved, about: Removing the last replica or the disruption budget., old: "", spec: "podDisruptionBudget: {mode: Disabled}"}
  - {rule: PodsRestart, about: "An edit that gives pods a new revision. It counts the pods that stay, and names the fields that cause it.", old: "", spec: "config: {timeout: 60, tcp-backlog: 1024}"}
  - {rule: PlaintextAllowed, about: "`allowPlaintext`, which is meant for the time in which clients move.", spec: "networking: {tls: {certificates: {server: {secretName: tls}}, allowPlaintext: true}}"}
  - {rule: ClientsCutOff, about: "An edit that closes plaintext or TLS.", status: "listeners: Plaintext", old: "", spec: "networking: {tls: {certificates: {server: {secretName: tls}}}}"}
  - {rule: PodsResize, about: "An edit of a cluster or a Valkey that changes only amounts of CPU or memory.", old: "resources: {limits: {memory: 1Gi}}", spec: "resources: {limits: {memory: 2Gi}}"}
  - {rule: VolumesReplaced, about: "An edit of a cluster or a Valkey that adds or removes `persistence`, names another class or lowers the size.", old: "persistence: {size: 2Gi}", spec: "persistence: {size: 2Gi, storageClassName: fast}"}
  - {rule: ImageDowngraded, about: A server image with a lower version than the stored one., old: "image: valkey/valkey:9.1.0", spec: "image: valkey/valkey:9.0.3"}
  - {rule: DatabasesRemoved, clusterOnly: true, about: "Fewer databases than the stored spec has.", old: "config: {cluster-databases: 16}", spec: "config: {cluster-databases: 1}"}
  - rule: OpenDefaultUser
    about: >-
      `default` is declared with every command and no password. The audit and `preflight` also give this name to an object that is
      open through the annotation `valkey.io/open-default-user`, and say how to close it.
    spec: "users: [{name: default, nopass: true, permissions: +@all}]"
  - {rule: ClientsShutOut, about: "A NetworkPolicy that admits no client or no outside one, or `sourceRanges` on a cluster, whose inside clients use the load balancers too.", spec: "networking: {networkPolicy: {}}"}
  - {rule: WritesNotGiven, about: "Keys to write for a user with the preset `ReadOnly`.", spec: 'users: [{name: app, preset: ReadOnly, keys: {readWrite: ["app:*"]}}]'}
  - {rule: IneffectiveSpread, about: "`spread.primaries` on a Valkey.", kind: Valkey, spec: "scheduling: {node: {spread: {primaries: {mode: Required}}}}"}
  - {rule: ExporterOff, about: "`exporter` without `enabled`, on a node or on an object that [ran that way](../guides/pods.md) before an upgrade.", kind: ValkeyNode, spec: "exporter: {args: [--debug]}"}
  - {rule: SpreadWithoutSelector, about: "A spread constraint with no `labelSelector`.", spec: "scheduling: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]}"}
  - {rule: UnverifiedDirective, about: "A directive that cannot be checked: the version is unknown or newer, a module may claim it, or it depends on the machine.", spec: "image: example.com/valkey:nightly, config: {brand-new-thing: 1}"}
  - {rule: IneffectiveDirective, clusterOnly: true, about: "A directive that the server passes over, `appendonly` or `save` with no volume, or `replica-priority: 0` on a Valkey that the operator fails over.", spec: "config: {databases: 4}"}
  - {rule: UnverifiedUserRule, about: "A command or category that cannot be checked: the version is unknown or newer, or a module may add it.", spec: "image: example.com/valkey:nightly, users: [{name: app, commands: {allow: [json.get]}}]"}
  - {rule: UserWithoutRights, about: "A user that can log in and has no commands, or has `@all`, `@read` or `@write` and no keys.", spec: "users: [{name: app}]"}
  - {rule: AllowedAndDenied, about: "An entry of `allow` that an entry of `deny` takes away whole.", spec: 'users: [{name: app, commands: {allow: [info], deny: ["@dangerous"]}}]'}
  - {rule: PrefixInPattern, about: "A key pattern that begins with `~`, or a channel pattern that begins with `&`.", spec: 'users: [{name: app, commands: {allow: [get]}, keys: {readOnly: ["~app:*"]}}]'}
  - {rule: PasswordInSpec, about: "A plain password in `permissions`.", spec: 'users: [{name: app, permissions: ">secret"}]'}
  - {rule: UnusedPasswordSecret, about: "A `passwordSecret` beside `nopass` or `resetpass`.", spec: "users: [{name: app, nopass: true, passwordSecret: {name: app}}]"}
  - {rule: DeprecatedSpelling, about: "In v1alpha1, an older TLS spelling or the string form of `podDisruptionBudget`. It is repeated on every write.", version: v1alpha1, spec: "podDisruptionBudget: Managed"}
  - rule: LegacyFieldsLost
    about: "Only on stored objects: a flat field that the last applied manifest has, and that an earlier CRD pruned."
    stored: true
    metadata: "annotations: {kubectl.kubernetes.io/last-applied-configuration: '{\"spec\":{\"affinity\":{}}}'}"
  - {rule: BackupsOnlyOnRequest, about: "Storage with neither `schedule` nor `continuous`.", spec: "backup: {storage: {s3: {bucket: backups, credentialsSecret: {name: s3}}}}"}
