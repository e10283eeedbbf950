apiVersion: apps/v1
kind: Deployment
metadata:
  name: kollect-collector-b
  namespace: kollect-system
  labels:
    app.kubernetes.io/name: kollect-collector
    app.kubernetes.io/part-of: kollect
    kollect.dev/shard: b
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kollect-collector
      app.kubernetes.io/instance: shard-b
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kollect-collector
        app.kubernetes.io/instance: shard-b
    # kustomization.yaml fills this in.
    spec: {}
