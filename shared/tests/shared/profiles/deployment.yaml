apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: u-web
  generation: 7
  resourceVersion: "991"
  creationTimestamp: "2025-03-01T12:00:00Z"
  managedFields: [{manager: kubectl}]
  labels: {app.kubernetes.io/name: web, pod-template-hash: 5d8f}
  annotations:
    argocd.argoproj.io/tracking-id: shop:apps/Deployment:shop/web
    kubectl.kubernetes.io/last-applied-configuration: '{"kind":"Deployment"}'
    a/b: slash
    a~1b: tilde
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          image: app:1.0
          args: [a, b, c, d]
          ports: [{containerPort: 80}, {containerPort: 443, name: tls}]
        - {name: proxy, image: "sidecar:2.0"}
      initContainers: [{name: migrate, image: "migrate:3"}]
      volumes: []
status:
  observedGeneration: 7
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "False"}]
