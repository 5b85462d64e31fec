# Every option of the chart, turned on. scripts/check-deploy adds the servers' addresses and the ontology.
image: { repository: registry.example/beliefd }
imagePullSecrets: [{ name: registry }]
settings:
  kafka:
    topics: [records, rows]
    properties:
      security.protocol: SASL_SSL
      sasl.mechanism: SCRAM-SHA-512
      sasl.username: beliefd
      max.poll.interval.ms: 1000000
  llm: { provider: rules, max_concurrency: 8, temperature: 0.5, extra_body: { stop: ["<end>", "\n\n"] } }
  metrics: { stall_seconds: 45 }
  serve: { max_requests: 64 }
  input:
    topics:
      rows: { key_is_subject: true }
secrets:
  store.password: { name: neo4j, key: password }
  store.ca_file: { name: neo4j, key: ca.crt }
  kafka.properties.sasl.password: { name: kafka, key: password }
  kafka.properties.ssl.ca.pem: { name: kafka, key: ca.crt }
workspace: checked
ontology: { validation: guided }
api:
  enabled: true
  tokens:
    app: { name: tokens, key: app, access: write }
    other_team: { name: tokens, key: other, workspace: other }
env: [{ name: BELIEFD_LOG__LEVEL, value: info }]
podAnnotations: { example.com/team: memory }
nodeSelector: { kubernetes.io/os: linux }
tolerations: [{ key: spot, operator: Exists }]
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector: { matchLabels: { app.kubernetes.io/name: beliefd } }
keda: { enabled: true, authenticationRef: kafka, metadata: { sasl: scram_sha512, tls: enable } }
serviceMonitor: { enabled: true, labels: { release: prometheus } }
prometheusRule: { enabled: true, labels: { release: prometheus } }
backfill: { enabled: true, claimName: history, args: [history.jsonl] }
