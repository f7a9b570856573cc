# Three shards on volumes, with TLS and passwords. A shard's copies never share a node, and avoid sharing a zone.
# Applications connect from the Secret app-valkey. To uninstall, first set deletionProtection to false.
cluster:
  spec:
    shards: 3
    replicas: 1
    deletionProtection: true
    persistence:
      size: 8Gi
    resources:
      requests: {cpu: 250m, memory: 1Gi}
      limits: {memory: 1Gi}
    config:
      appendonly: true
      maxmemory: 600mb
    exporter:
      enabled: true
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
    scheduling:
      node:
        spread:
          shard: {mode: Required}
      zone:
        spread:
          shard: {mode: Preferred}
    networking:
      tls:
        certificates:
          server:
            issuerRef: {name: valkey-cluster-ca}
    users:
      - name: default
        enabled: false
      - name: app
        preset: ReadWrite
        passwordSecret: {generate: true}
        connectionSecret: {name: app-valkey}

# A CA of its own, from cert-manager. If you have an issuer, name it above and drop these.
extraObjects:
  - apiVersion: cert-manager.io/v1
    kind: Issuer
    metadata: {name: valkey-cluster-root}
    spec: {selfSigned: {}}
  - apiVersion: cert-manager.io/v1
    kind: Certificate
    metadata: {name: valkey-cluster-ca}
    spec:
      isCA: true
      commonName: valkey-cluster-ca
      secretName: valkey-cluster-ca
      duration: 87600h
      privateKey: {algorithm: ECDSA, rotationPolicy: Never}
      issuerRef: {name: valkey-cluster-root}
  - apiVersion: cert-manager.io/v1
    kind: Issuer
    metadata: {name: valkey-cluster-ca}
    spec: {ca: {secretName: valkey-cluster-ca}}
