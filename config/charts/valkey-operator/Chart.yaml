apiVersion: v2
name: valkey-operator
description: Runs sharded and replicated Valkey on Kubernetes.
type: application
# `make dist` stamps both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.31.0-0"
keywords: [valkey, operator, cache, database]
