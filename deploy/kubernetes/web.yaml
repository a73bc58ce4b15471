apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: covey
          args:
            - web
            - --no-repo
            - --host=0.0.0.0
            - --port=8420
            - --allow-host=web
            - --tls=/run/covey
            - --token-file=/run/covey/token
          readinessProbe:
            httpGet: {path: /healthz, port: 8420, scheme: HTTPS}
      volumes:
        - name: keys
          secret: {secretName: web}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports:
    - {name: https, port: 8420}
