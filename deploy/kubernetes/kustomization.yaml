# Run make-keys.sh first. docs/deployment.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: covey
resources: [nats.yaml, agents.yaml, web.yaml]
images:
  - {name: covey, newName: covey, newTag: latest}
patches:
  - path: patches/pod.yaml
    target: {kind: Deployment}
  - path: patches/agent.yaml
    target: {kind: Deployment, labelSelector: part=agent}
secretGenerator:
  - name: nats
    files:
      - nats-cluster.conf
      - covey-cluster/server/users.conf
      - covey-cluster/server/ca.pem
      - covey-cluster/server/server.pem
      - covey-cluster/server/server-key.pem
  - name: web
    files:
      - credentials.json=covey-cluster/credentials/operator.json
      - covey-cluster/certificates/web/tls.pem
      - covey-cluster/certificates/web/tls-key.pem
      - covey-cluster/token
  - {name: coordinator, files: [credentials.json=covey-cluster/credentials/coordinator.json]}
  - {name: planner, files: [credentials.json=covey-cluster/credentials/planner.json]}
  - {name: reasoning, files: [credentials.json=covey-cluster/credentials/reasoning.json]}
  - {name: search, files: [credentials.json=covey-cluster/credentials/search.json]}
  - {name: indexer, files: [credentials.json=covey-cluster/credentials/indexer.json]}
  - {name: executor, files: [credentials.json=covey-cluster/credentials/executor.json]}
