apiVersion: v1
kind: Service
metadata:
  name: kollect-webhook
  namespace: kollect-system
spec:
  selector:
    app.kubernetes.io/name: kollect-webhook
  ports:
    - {name: https, port: 9443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kollect-webhook
  namespace: kollect-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kollect-webhook
