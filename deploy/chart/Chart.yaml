apiVersion: v2
name: beliefd
description: Workers that read Kafka topics into a temporal graph of beliefs in Neo4j
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
