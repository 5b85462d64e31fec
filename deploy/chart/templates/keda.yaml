{{- if .Values.keda.enabled }}
{{- $kafka := .Values.settings.kafka }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "beliefd.name" . }}
  labels: {{- include "beliefd.labels" . | nindent 4 }}
spec:
  scaleTargetRef: { name: {{ include "beliefd.name" . }} }
  minReplicaCount: {{ .Values.keda.minReplicas }}
  maxReplicaCount: {{ .Values.keda.maxReplicas }}
  triggers:
    {{- range $topic := include "beliefd.joined" $kafka.topics | splitList "," | compact | uniq }}
    - type: kafka
      metadata:
        {{- $ours := dict
          "bootstrapServers" (include "beliefd.joined" $kafka.brokers)
          "consumerGroup" $kafka.group
          "topic" $topic
          "lagThreshold" (int64 $.Values.keda.lagThreshold | toString)
          "offsetResetPolicy" "earliest"
          "excludePersistentLag" "true" }}
        {{- mergeOverwrite $ours $.Values.keda.metadata | toYaml | nindent 8 }}
      {{- with $.Values.keda.authenticationRef }}
      authenticationRef: { name: {{ quote . }} }
      {{- end }}
    {{- end }}
{{- end }}
