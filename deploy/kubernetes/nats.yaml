apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  # The servers must find each other before any of them is ready.
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: nats}
      containers:
        - name: nats
          image: nats:2.10.29-alpine
          workingDir: /run/covey
          args: [--config, nats-cluster.conf]
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: LISTEN, value: '"0.0.0.0:4222"'}
            - {name: ROUTE_LISTEN, value: '"0.0.0.0:6222"'}
            - {name: MONITOR, value: '"127.0.0.1:8222"'}
            - {name: COVEY_BUS_DATA, value: /data}
            - name: ROUTES
              value: '["nats://nats-0.nats:6222", "nats://nats-1.nats:6222", "nats://nats-2.nats:6222"]'
          readinessProbe:
            exec:
              command: [wget, -qO-, "http://127.0.0.1:8222/healthz"]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          volumeMounts:
            - {name: keys, mountPath: /run/covey, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: keys
          secret: {secretName: nats, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nats}
