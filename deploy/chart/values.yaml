image:
  # Required. No image is published: build the Dockerfile and push it to your registry.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The content of beliefd.toml. It needs kafka.brokers, kafka.topics, store.url and a choice of model.
settings:
  kafka:
    group: beliefd
  store: {}
  llm: {}

# Settings whose values are in Secrets that exist already. They reach the pods as files.
#   store.password: { name: neo4j, key: password }
secrets: {}

workspace: default
graph: default

ontology:
  # Given with --set-file, it is applied before each install, upgrade and rollback.
  content: ""
  # yaml or jsonld.
  format: yaml
  # strict, guided or open; the file's own by default.
  validation: ""

replicas: 2
# A worker drains for up to 25 s, and takes up to 4 s more to leave its group.
terminationGracePeriodSeconds: 40
resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 512Mi }

# The HTTP API and MCP, on port 8765 of the Service NAME-api.
api:
  enabled: false
  replicas: 2
  # At least one. `name` and `key` say which Secret holds it.
  #   app: { name: beliefd, key: app-token, workspace: acme, access: write }
  tokens: {}
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1Gi }

env: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

keda:
  enabled: false
  minReplicas: 1
  # The model's rate limits are per worker, so keep this within your quota.
  maxReplicas: 4
  # Lag includes what a worker has read and not finished, which can be 56,000 records that wait for the model.
  lagThreshold: 60000
  # The name of a TriggerAuthentication, and more fields of KEDA's Kafka trigger, such as sasl and tls.
  authenticationRef: ""
  metadata: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

backfill:
  enabled: false
  # A PersistentVolumeClaim with the files. Unreadable records are written to beliefd.rejects.jsonl in it.
  claimName: ""
  # The arguments of `beliefd ingest`, with paths from the volume's root.
  args: []
