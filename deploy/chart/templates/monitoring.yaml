{{- $name := include "beliefd.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "beliefd.workerLabels" . | nindent 4 }}
spec:
  clusterIP: None
  # A stalled worker is not ready, and its metrics are the ones that matter.
  publishNotReadyAddresses: true
  selector: {{- include "beliefd.workerLabels" . | nindent 4 }}
  ports:
    - { name: metrics, port: 9464, targetPort: metrics }
{{- include "beliefd.serviceMonitor" (dict "root" . "name" $name "selector" (include "beliefd.workerLabels" .)) }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ merge (include "beliefd.labels" . | fromYaml) .Values.prometheusRule.labels | toJson }}
spec:
  {{- $ours := printf "job=%q, namespace=%q" $name .Release.Namespace }}
  {{- .Files.Get "alerts.yaml" | replace `job="beliefd"` $ours | nindent 2 }}
{{- end }}
