# kustomize's namespace setting rewrites the namespace. The CA is injected at run time.
- op: add
  path: /spec/conversion
  value:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service:
          namespace: valkey-operator-system
          name: valkey-operator-webhook-service
          path: /convert
