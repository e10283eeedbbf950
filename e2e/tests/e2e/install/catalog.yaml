apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: payments}}
---
apiVersion: v1
kind: Namespace
metadata: {name: data}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: registry.corp:5000/team/app:1.2
          env: [{name: PASSWORD, value: correct-horse-battery}]
          resources: {requests: {cpu: 100m}}
        - {name: proxy, image: "nginx:1.27", resources: {requests: {cpu: 250m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache, namespace: data}
spec:
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      containers: [{name: cache, image: "docker.io/library/nginx:1.27", resources: {requests: {cpu: 500m}}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: data}
spec:
  schedule: "@yearly"
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: job, image: nginx, resources: {limits: {cpu: "1"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: debug, namespace: data}
spec:
  containers: [{name: shell, image: "nginx:1.25"}]
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
stringData: {phrase: correct-horse-battery}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec:
  rules: [{host: shop.example.com}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ci, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, namespace: ci, name: runner}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: files, namespace: shop}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Ki}}}
