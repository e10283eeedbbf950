# For each entry of the catalogue, objects and their rows. The namespace `shop` is the team `payments`'s.
images:
  objects: &workloads
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: api, namespace: shop}
      spec:
        replicas: 3
        template: &template
          spec: &pod
            containers: [{name: app, image: "registry.corp:5000/app", resources: {requests: {cpu: 350m}, limits: {memory: 1Ki}}}]
    - apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: api-1, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, controller: true}]}
      spec: {replicas: 3, template: *template}
    - apiVersion: v1
      kind: Pod
      metadata: {name: api-1-a, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-1, controller: true}]}
      spec: *pod
    - apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: canary-2, namespace: shop, ownerReferences: &rollout [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: canary, controller: true}]}
      spec: {replicas: 2, template: *template}
    - apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: canary-1, namespace: shop, ownerReferences: *rollout}
      spec: {replicas: 0, template: *template}
    - apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: agent, namespace: shop}
      spec: {template: {spec: {containers: [{name: agent, image: "agent:2"}]}}}
      status: {desiredNumberScheduled: 5}
    - apiVersion: batch/v1
      kind: CronJob
      metadata: {name: report, namespace: shop}
      spec: {jobTemplate: {spec: {template: *template}}}
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: report-1, namespace: shop, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, controller: true}]}
      spec: {template: *template}
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: done, namespace: shop}
      spec: {template: *template}
      status: {conditions: [{type: Complete, status: "True"}]}
    - {apiVersion: v1, kind: Pod, metadata: {name: exited, namespace: shop}, spec: *pod, status: {phase: Succeeded}}
  rows:
    Deployment/api/app: {<<: &app {image: "registry.corp:5000/app", registry: "registry.corp:5000", repository: app, tag: latest, digest: "", team: payments}, owner: Deployment/api}
    ReplicaSet/canary-2/app: {<<: *app, owner: Rollout/canary}
    DaemonSet/agent/agent: {<<: *app, image: "agent:2", registry: docker.io, repository: library/agent, tag: "2", owner: DaemonSet/agent}
    CronJob/report/app: {<<: *app, owner: CronJob/report}
    Job/done/app: {<<: *app, owner: Job/done}
    Pod/exited/app: {<<: *app, owner: Pod/exited}

requests:
  objects: *workloads
  rows:
    Deployment/api: {replicas: 3, cpu: 1.05, memory: 3072, podLimits: {memory: 1024}, owner: Deployment/api, team: payments}
    ReplicaSet/canary-2: {replicas: 2, cpu: 0.7, memory: 2048, podLimits: {memory: 1024}, owner: Rollout/canary, team: payments}
    DaemonSet/agent: {replicas: 5, cpu: 0, memory: 0, podLimits: {}, owner: DaemonSet/agent, team: payments}
    CronJob/report: {replicas: 1, cpu: 0.35, memory: 1024, podLimits: {memory: 1024}, owner: CronJob/report, team: payments}

# The test packs the Secrets.
helm-releases:
  rows:
    Secret/deployed: {release: cache, revision: 7, status: deployed, chart: redis, chartVersion: 1.2.3, lastDeployed: "2030-01-01T00:00:00Z", team: payments}

certificates:
  objects:
    - apiVersion: cert-manager.io/v1
      kind: Certificate
      metadata: {name: shop, namespace: shop}
      spec: {dnsNames: [shop.example.com], issuerRef: {name: acme}}
      status: {notAfter: "2031-01-01T00:00:00Z", conditions: [{type: Ready, status: "True"}]}
    - {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: new, namespace: shop}, spec: {issuerRef: {name: acme}}}
  rows:
    Certificate/shop: {dnsNames: [shop.example.com], issuer: acme, notAfter: "2031-01-01T00:00:00Z", ready: true, owner: Certificate/shop, team: payments}
    Certificate/new: {issuer: acme, ready: false, owner: Certificate/new, team: payments}

hosts:
  objects:
    - apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: shop, labels: {kollect.dev/watch: disabled}}
      spec:
        ingressClassName: edge
        tls: [{hosts: ["*.example.com"]}]
        rules:
          - {host: a.example.com, http: {paths: [{backend: {service: {name: a}}}, {backend: {resource: {name: r}}}]}}
          - {host: a.example.com, http: {paths: [{backend: {service: {name: b}}}]}}
          - {host: plain.example.org}
    - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: all, namespace: shop}, spec: {defaultBackend: {service: {name: d}}}}
    - apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      metadata: {name: api, namespace: shop}
      spec: {parentRefs: [{name: edge}], hostnames: [api.example.com], rules: [{backendRefs: [{name: api}]}, {}]}
    - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: shop}, spec: {}}
  rows:
    Ingress/web/a.example.com: {host: a.example.com, tls: true, services: [a, b], class: edge, owner: Ingress/web, team: payments}
    Ingress/web/plain.example.org: {host: plain.example.org, tls: false, services: [], class: edge, owner: Ingress/web, team: payments}
    Ingress/all/*: {host: "*", tls: false, services: [d], owner: Ingress/all, team: payments}
    HTTPRoute/api/api.example.com: {host: api.example.com, services: [api], gateways: [edge], owner: HTTPRoute/api, team: payments}

role-bindings:
  objects:
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: ci, namespace: shop}
      roleRef: {kind: ClusterRole, name: edit}
      subjects: [{kind: ServiceAccount, namespace: ci, name: runner}]
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: admins}
      roleRef: {kind: ClusterRole, name: cluster-admin}
      subjects: [{kind: Group, name: "system:masters"}]
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: nobody}, roleRef: {kind: ClusterRole, name: view}}
  rows:
    RoleBinding/ci/ServiceAccount/ci/runner: {subjectKind: ServiceAccount, subject: runner, subjectNamespace: ci, roleKind: ClusterRole, role: edit, team: payments}
    ClusterRoleBinding/admins/Group/system:masters: {subjectKind: Group, subject: "system:masters", roleKind: ClusterRole, role: cluster-admin}

nodes:
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: one, labels: {topology.kubernetes.io/zone: a}}
      spec: {unschedulable: true}
      status:
        allocatable: {cpu: 3920m, memory: 16Gi}
        conditions: [{type: Ready, status: "True"}]
        nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: "containerd://2.1.0", osImage: Debian, architecture: arm64}
  rows:
    Node/one: {kubelet: v1.34.1, runtime: "containerd://2.1.0", os: Debian, architecture: arm64, zone: a, cpu: 3.92, memory: 17179869184, schedulable: false, ready: true}

volumes:
  objects:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data, namespace: shop}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, volumeName: bound, resources: {requests: {storage: 1Ki}}}
      status: {phase: Bound, capacity: {storage: 2Ki}}
    - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new, namespace: shop}, spec: {accessModes: [], resources: {requests: {storage: 1Ki}}}}
    - {apiVersion: v1, kind: PersistentVolume, metadata: {name: bound}, spec: {capacity: {storage: 2Ki}}, status: {phase: Bound}}
    - {apiVersion: v1, kind: PersistentVolume, metadata: {name: left}, spec: {accessModes: [], capacity: {storage: 1k}}, status: {phase: Released}}
  rows:
    PersistentVolumeClaim/data: {bytes: 2048, storageClass: fast, accessModes: [ReadWriteOnce], phase: Bound, volume: bound, owner: PersistentVolumeClaim/data, team: payments}
    PersistentVolumeClaim/new: {bytes: 1024, accessModes: [], owner: PersistentVolumeClaim/new, team: payments}
    PersistentVolume/left: {bytes: 1000, accessModes: [], phase: Released, owner: PersistentVolume/left}

everything:
  objects:
    - {apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop}, spec: {size: 1}, status: {seen: 1}}
    - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: r, namespace: shop, ownerReferences: *rollout}}
    - {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}}
  rows:
    Widget/w: {resource: {metadata: {}, spec: {size: 1}}}
