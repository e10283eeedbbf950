# The nodes: what they run, where they are, and the cores and bytes that pods may request of them.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: nodes
spec:
  targetGVKs: [{kind: Node}]
  attributes:
    - {name: kubelet, path: $.status.nodeInfo.kubeletVersion, type: string}
    - {name: runtime, path: $.status.nodeInfo.containerRuntimeVersion, type: string}
    - {name: os, path: $.status.nodeInfo.osImage, type: string}
    - {name: architecture, path: $.status.nodeInfo.architecture, type: string}
    - {name: zone, path: "$.metadata.labels['topology.kubernetes.io/zone']", type: string, optional: true}
    - name: instanceType
      path: "$.metadata.labels['node.kubernetes.io/instance-type']"
      type: string
      optional: true
    - {name: cpu, path: $.status.allocatable.cpu, type: quantity}
    - {name: memory, path: $.status.allocatable.memory, type: quantity}
    - {name: schedulable, path: "cel:!object.?spec.?unschedulable.orValue(false)", type: bool}
    - name: ready
      type: bool
      path: "cel:object.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')"
  metrics:
    - {name: cpu, path: cpu, labels: [zone]}
    - {name: memory, path: memory, labels: [zone]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: nodes
spec:
  profileRef: nodes
