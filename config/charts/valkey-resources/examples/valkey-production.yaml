# One primary and two replicas on three nodes, with volumes, TLS and passwords.
# Applications connect from the Secret app-valkey. To uninstall, first set deletionProtection to false.
valkey:
  spec:
    replicas: 2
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
            issuerRef: {name: valkey-ca}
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
    metadata: {name: valkey-root}
    spec: {selfSigned: {}}
  - apiVersion: cert-manager.io/v1
    kind: Certificate
    metadata: {name: valkey-ca}
    spec:
      isCA: true
      commonName: valkey-ca
      secretName: valkey-ca
      duration: 87600h
      privateKey: {algorithm: ECDSA, rotationPolicy: Never}
      issuerRef: {name: valkey-root}
  - apiVersion: cert-manager.io/v1
    kind: Issuer
    metadata: {name: valkey-ca}
    spec: {ca: {secretName: valkey-ca}}
