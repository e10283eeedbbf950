# The Secret fleet-database holds a connection string under the key dsn.
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata:
  name: fleet
  namespace: kollect-system
spec:
  type: postgres
  cluster: prod-us
  postgres:
    databaseRef: {name: fleet-database}
    table: fleet
