# What a release is given when it is recorded. Names in capitals stand for the servers' addresses.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations: {note: Takes orders}
spec:
  replicas: 3
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: main
          image: api:1.0
          env: [{name: REGION, value: "no"}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {note: 'Größe, "quoted"'}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          image: web:1.0
          env: [{name: REGION, value: "no"}, {name: DB_PASSWORD, value: correct-horse-battery}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  annotations: {note: Sends mail}
spec:
  replicas: 1
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers:
        - name: main
          image: worker:1.0
          env: [{name: REGION, value: "no"}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: legacy
  annotations: {note: Leaves during the recording}
spec:
  replicas: 0
  selector: {matchLabels: {app: legacy}}
  template:
    metadata: {labels: {app: legacy}}
    spec:
      containers:
        - name: main
          image: legacy:1.0
          env: [{name: REGION, value: "no"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "Team:Read", labels: {team: shop}}
rules: [{apiGroups: [apps], resources: [deployments], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "Team:Audit", labels: {team: shop}}
rules: [{apiGroups: [apps], resources: [deployments], verbs: [get]}]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectScope
metadata: {name: limits}
spec:
  allowedGVKs: [{group: apps, version: v1, kind: Deployment}]
  allowedNamespaces: [shop]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterScope
metadata: {name: limits}
spec:
  minExportInterval: 10s
---
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata: {name: deployments}
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - {name: image, path: "$.spec.template.spec.containers[0].image", type: string}
    - {name: env, path: "$.spec.template.spec.containers[0].env", type: list}
    - {name: note, path: $.metadata.annotations.note}
    - {name: replicas, path: $.spec.replicas, type: int}
    - {name: redundant, path: "cel:object.spec.replicas > 1", type: bool}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata: {name: deployments}
spec:
  profileRef: deployments
  includedNamespaces: [shop]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata: {name: roles}
spec:
  targetGVK: {group: rbac.authorization.k8s.io, version: v1, kind: ClusterRole}
  export: {mode: Resource, include: All}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata: {name: roles}
spec:
  profileRef: roles
  labelSelector: {matchLabels: {team: shop}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: postgres}
spec:
  type: postgres
  cluster: prod-1
  postgres: {table: inventory, databaseRef: {name: postgres}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: git-json}
spec:
  type: git
  cluster: prod-1
  endpoint: GIT_URL
  git: {branch: json}
  layout: {mode: document}
  serialization: {format: json}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: git-yaml}
spec:
  type: git
  endpoint: GIT_URL
  git: {branch: yaml}
  layout: {mode: document}
  serialization: {format: yaml}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: git-ndjson}
spec:
  type: git
  cluster: prod-1
  endpoint: GIT_URL
  git: {branch: ndjson}
  layout: {mode: document}
  serialization: {format: ndjson}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: git-csv}
spec:
  type: git
  cluster: prod-1
  endpoint: GIT_URL
  git: {branch: csv}
  layout: {mode: document}
  serialization: {format: csv}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: git-json-files}
spec:
  type: git
  cluster: prod-1
  endpoint: GIT_URL
  git: {branch: json-files}
  layout: {mode: perResource}
  serialization: {format: json}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: git-yaml-files}
spec:
  type: git
  cluster: prod-1
  endpoint: GIT_URL
  git: {branch: yaml-files}
  layout: {mode: perResource}
  serialization: {format: yaml}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: kafka-changes}
spec:
  type: kafka
  cluster: prod-1
  secretRef: {name: kafka}
  tls: {caSecretRef: {name: kafka-ca}}
  kafka: {brokers: [KAFKA_BROKER], topic: inventory, saslMechanism: SCRAM-SHA-512, mode: Changes}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: kafka-snapshot}
spec:
  type: kafka
  cluster: snapshots
  secretRef: {name: kafka}
  tls: {caSecretRef: {name: kafka-ca}}
  kafka: {brokers: [KAFKA_BROKER], topic: inventory, saslMechanism: SCRAM-SHA-512, mode: Snapshot}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: nats-changes}
spec:
  type: nats
  cluster: prod-1
  secretRef: {name: nats}
  tls: {caSecretRef: {name: nats-ca}}
  nats: {url: NATS_URL, subject: inventory, mode: Changes}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {name: nats-snapshot}
spec:
  type: nats
  cluster: snapshots
  secretRef: {name: nats}
  tls: {caSecretRef: {name: nats-ca}}
  nats: {url: NATS_URL, subject: inventory, mode: Snapshot}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectInventory
metadata: {name: apps}
spec:
  deletionPolicy: Delete
  sinkRefs:
    - {name: postgres, exportMinInterval: 20s}
    - git-json
    - git-yaml
    - git-ndjson
    - git-csv
    - git-json-files
    - git-yaml-files
    - kafka-changes
    - kafka-snapshot
    - nats-changes
    - nats-snapshot
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata: {name: roles}
spec:
  targetRefs: [roles]
  sinkNamespace: shop
  sinkRefs:
    - {name: postgres, exportMinInterval: 20s}
    - git-json
    - git-yaml
    - git-ndjson
    - git-csv
    - git-json-files
    - git-yaml-files
    - kafka-changes
    - kafka-snapshot
    - nats-changes
    - nats-snapshot
---
apiVersion: kollect.dev/v1alpha1
kind: KollectConnectionTest
metadata: {name: postgres}
spec:
  sinkRef: postgres
  ttlSecondsAfterFinished: 2000000000
