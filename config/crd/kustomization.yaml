apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/valkey.io_valkeybackups.yaml
  - bases/valkey.io_valkeyclusters.yaml
  - bases/valkey.io_valkeyimports.yaml
  - bases/valkey.io_valkeynodes.yaml
  - bases/valkey.io_valkeys.yaml
patches:
  - path: conversion.yaml
    target: {kind: CustomResourceDefinition, name: (valkeyclusters|valkeynodes)\.valkey\.io}
