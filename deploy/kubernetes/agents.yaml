# What differs between the roles. The files in patches/ add the rest to each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coordinator
  labels: {part: agent}
spec:
  replicas: 2
  selector:
    matchLabels: {app: coordinator}
  template:
    metadata:
      labels: {app: coordinator}
    spec:
      volumes:
        - name: keys
          secret: {secretName: coordinator}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: planner
  labels: {part: agent}
spec:
  replicas: 1
  selector:
    matchLabels: {app: planner}
  template:
    metadata:
      labels: {app: planner}
    spec:
      volumes:
        - name: keys
          secret: {secretName: planner}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reasoning
  labels: {part: agent}
spec:
  replicas: 1
  selector:
    matchLabels: {app: reasoning}
  template:
    metadata:
      labels: {app: reasoning}
    spec:
      containers:
        - name: covey
          envFrom:
            - secretRef: {name: model, optional: true}
      volumes:
        - name: keys
          secret: {secretName: reasoning}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  labels: {part: agent}
spec:
  replicas: 1
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      volumes:
        - name: keys
          secret: {secretName: search}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
  labels: {part: agent}
spec:
  replicas: 1
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      volumes:
        - name: keys
          secret: {secretName: indexer}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
  labels: {part: agent}
spec:
  replicas: 2
  selector:
    matchLabels: {app: executor}
  template:
    metadata:
      labels: {app: executor}
    spec:
      containers:
        - name: covey
          resources:
            requests: {cpu: "2", memory: 2Gi}
          securityContext:
            # Without it, the default seccomp profile leaves sandboxed commands no loopback.
            capabilities:
              add: [SYS_PTRACE]
      volumes:
        - name: keys
          secret: {secretName: executor}
