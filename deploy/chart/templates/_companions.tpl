{{/* What goes with each Deployment. Both take `root`, `name` and `selector`. */}}
{{- define "beliefd.disruptionBudget" -}}
{{- if .root.Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .name }}
  labels: {{- include "beliefd.labels" .root | nindent 4 }}
spec:
  maxUnavailable: {{ .root.Values.podDisruptionBudget.maxUnavailable }}
  # An outage elsewhere makes every pod unready, and must not block the draining of nodes.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- .selector | nindent 6 }}
{{- end }}
{{- end -}}

{{- define "beliefd.serviceMonitor" -}}
{{- if .root.Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .name }}
  labels: {{ merge (include "beliefd.labels" .root | fromYaml) .root.Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{- .selector | nindent 6 }}
  endpoints:
    - { port: metrics, path: /metrics, interval: {{ quote .root.Values.serviceMonitor.interval }} }
{{- end }}
{{- end -}}
