# Valid parts of a spec, which rendered_test.go combines and spoils. Between them they set every field that reaches a pod.
both:
- podLabels: {team: cache, example.com/tier: "1", app.kubernetes.io/name: valkey}
- podAnnotations: {Example.com/Note: any text, controller.kubernetes.io/pod-deletion-cost: "-5", seccomp.security.alpha.kubernetes.io/pod: runtime/default}
- podAnnotations: {container.apparmor.security.beta.kubernetes.io/server: runtime/default, container.seccomp.security.alpha.kubernetes.io/server: localhost/a}
- podAnnotations: {container.apparmor.security.beta.kubernetes.io/server: localhost/a, scheduler.alpha.kubernetes.io/tolerations: '[{"operator":"Exists"}]'}
  podSecurityContext: {appArmorProfile: {type: Localhost, localhostProfile: a}}
- {serviceAccountName: valkey.sa, imagePullSecrets: [{name: pull}], image: "registry.example.com:5000/a/valkey:9.0.3-alpine", terminationGracePeriodSeconds: 20}
- resources: {requests: {cpu: 100m, memory: 1Gi, ephemeral-storage: 1Gi}, limits: {cpu: "1", memory: 1Gi}}
  config: {maxmemory: 512mb}
- resources: {requests: {example.com/gpu: "1", hugepages-2Mi: 4Mi}, limits: {example.com/gpu: "1", hugepages-2Mi: 4Mi, cpu: "1"}}
- resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}
  containers: [{name: server, resources: {limits: {memory: 4Gi}}}]
- persistence: {size: 1Gi, storageClassName: fast.ssd}
- workloadType: Deployment
- podSecurityContext:
    {runAsUser: 1000, runAsGroup: 0, fsGroup: 5, runAsNonRoot: true, supplementalGroups: [1, 2], fsGroupChangePolicy: Always,
     supplementalGroupsPolicy: Strict, seLinuxChangePolicy: Recursive, seLinuxOptions: {level: "s0:c1"},
     sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: net/ipv4/tcp_syncookies, value: "1"}]}
- podSecurityContext:
    {seccompProfile: {type: Localhost, localhostProfile: a/b.json}, appArmorProfile: {type: RuntimeDefault},
     windowsOptions: {runAsUserName: 'corp\me', gmsaCredentialSpecName: a, gmsaCredentialSpec: b, hostProcess: false}}
- exporter:
    {enabled: true, image: "example.com/exporter:1", args: [--debug], resources: {requests: {cpu: 10m}, limits: {cpu: 50m}},
     securityContext: {runAsUser: 7, allowPrivilegeEscalation: false, privileged: false, procMount: Default, capabilities: {add: [NET_ADMIN]}}}
- exporter: {enabled: true}
  containers: [{name: metrics-exporter, env: [{name: REDIS_PASSWORD, value: a}], ports: [{name: extra, containerPort: 9122}], imagePullPolicy: Always}]
- containers:
  - name: server
    args: [--loglevel, debug]
    ports: [{name: admin, containerPort: 7000, hostPort: 7000, protocol: TCP}, {containerPort: 6379, hostPort: 6379}]
    volumeMounts: [{name: data, mountPath: /more, subPath: a/b}]
    readinessProbe: {periodSeconds: 5, successThreshold: 2}
    livenessProbe: {tcpSocket: {port: client}, terminationGracePeriodSeconds: 5, successThreshold: 1}
    securityContext: {privileged: false, runAsUser: 1000, capabilities: {add: [SYS_RESOURCE]}}
- containers:
  - name: side
    image: busybox
    env:
    - {name: "a b.c", value: x}
    - {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['team']"}}}
    - {name: C, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
    - {name: D, valueFrom: {secretKeyRef: {name: s, key: k}}}
    - {name: E, valueFrom: {configMapKeyRef: {name: s, key: k}}}
    envFrom: [{prefix: P_, secretRef: {name: s}}, {configMapRef: {name: m}}]
- containers:
  - name: side
    image: busybox
    ports: [{name: http, containerPort: 80, hostPort: 8080}]
    startupProbe: {httpGet: {port: http, path: /, scheme: HTTPS, httpHeaders: [{name: X-A, value: b}]}, failureThreshold: 30, initialDelaySeconds: 1}
    readinessProbe: {grpc: {port: 81}, timeoutSeconds: 1}
    livenessProbe: {exec: {command: [ls]}}
    lifecycle: {preStop: {sleep: {seconds: 10}}, postStart: {httpGet: {port: 80}}}
  - {name: other, image: busybox, ports: [{containerPort: 80, hostPort: 8080, protocol: UDP}], terminationMessagePolicy: File}
- containers:
  - name: side
    image: busybox
    volumeMounts:
    - {name: data, mountPath: /a, subPathExpr: $(A), mountPropagation: Bidirectional}
    - {name: run, mountPath: /b, readOnly: true, recursiveReadOnly: IfPossible, mountPropagation: None}
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
    securityContext: {privileged: true, allowPrivilegeEscalation: true, runAsGroup: 1, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Localhost, localhostProfile: a}}
# These go under spec.scheduling on a cluster or a Valkey.
placement:
- {nodeSelector: {disk: ssd, example.com/empty: ""}, priorityClassName: system-cluster-critical}
- tolerations: [{operator: Exists}, {key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 5}, {key: c, effect: NoSchedule}]
- affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: a, operator: In, values: [b]}, {key: c, operator: Gt, values: ["1"]}, {key: d, operator: Exists}]
        - matchFields: [{key: metadata.name, operator: NotIn, values: [node.a]}]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}}]
- affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector: {matchLabels: {app.kubernetes.io/name: valkey}, matchExpressions: [{key: a, operator: In, values: [b]}]}
        matchLabelKeys: [app.kubernetes.io/instance]
        mismatchLabelKeys: [tenant]
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 100, podAffinityTerm: {topologyKey: rack, namespaces: [a], namespaceSelector: {matchLabels: {a: b}}}}
- topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, minDomains: 2, nodeAffinityPolicy: Honor, nodeTaintsPolicy: Ignore}
  - {maxSkew: 2, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/name: valkey}}, matchLabelKeys: [controller-revision-hash]}
ValkeyCluster:
- {shards: 11, replicas: 10}
- {shards: 1, replicas: 0}
- scheduling: {node: {spread: {shard: {mode: Required}, primaries: {mode: Required}, pods: {mode: Preferred}}}}
- scheduling: {zone: {spread: {shard: {mode: Preferred}, primaries: {mode: Disabled}, pods: {mode: Disabled}}}}
- scheduling:
    node: {spread: {pods: {mode: Preferred}}}
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [a]}]
- scheduling: {zone: {pinning: {zones: [a, b]}}}
- networking: {clusterDomain: corp.example, discovery: {preferredEndpointType: Hostname}, tls: {certificates: {server: {issuerRef: {name: ca, kind: ClusterIssuer}}}}}
- networking: {tls: {certificates: {server: {secretName: tls}}}}
- users: [{name: a, passwordSecret: {name: s, keys: [k], generate: true}}]
Valkey:
- {replicas: 10}
- {replicas: 0, workloadType: Deployment, failover: {mode: None}}
- scheduling: {node: {spread: {shard: {mode: Required}, primaries: {mode: Required}, pods: {mode: Required}}}}
- scheduling: {zone: {spread: {shard: {mode: Preferred}, primaries: {mode: Preferred}, pods: {mode: Required}}}}
- scheduling:
    node: {spread: {primaries: {mode: Required}, pods: {mode: Preferred}}}
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [a]}]
- scheduling: {zone: {pinning: {zones: [a, b]}}}
- networking: {clusterDomain: corp.example, tls: {certificates: {server: {issuerRef: {name: ca, kind: ClusterIssuer}}}}}
- users: [{name: a, passwordSecret: {name: s, keys: [k], generate: true}}]
- services: {primary: {annotations: {Example.com/Note: any text, team: cache}}, replicas: {type: NodePort}}
- services: {primary: {type: LoadBalancer, annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "10.0.0.0/8, ::1/128"}}}
- services: {replicas: {annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Auto}}}
ValkeyNode:
- {serverConfigMapName: base, usersACLSecretName: acl, systemPasswordsSecretName: system, exporter: {enabled: true}}
- {tls: {certificates: {server: {secretName: tls}}}, announceHostname: a.example.com, peers: {serviceName: peers, count: 1}}
