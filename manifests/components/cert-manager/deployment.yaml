apiVersion: apps/v1
kind: Deployment
metadata:
  name: kollect-webhook
  namespace: kollect-system
spec:
  template:
    spec:
      containers:
        - name: webhook
          args: [serve, --cert-dir=/etc/kollect/tls]
          volumeMounts:
            - {name: tls, mountPath: /etc/kollect/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: kollect-webhook-serving}
