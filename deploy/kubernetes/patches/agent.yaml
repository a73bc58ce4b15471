apiVersion: apps/v1
kind: Deployment
metadata: {name: every-agent}
spec:
  template:
    spec:
      containers:
        - name: covey
          args: [agent, $(ROLE)]
          env:
            - name: ROLE
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['app']"}
          readinessProbe:
            exec:
              command: [sh, -c, "covey agent $ROLE --probe"]
            periodSeconds: 30
            timeoutSeconds: 20
