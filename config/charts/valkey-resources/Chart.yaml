apiVersion: v2
name: valkey-resources
description: One ValkeyCluster or one Valkey, for the Valkey operator to run.
type: application
# `make dist` stamps both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.31.0-0"
keywords: [valkey, cache, database]
