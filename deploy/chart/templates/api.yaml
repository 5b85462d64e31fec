{{- if .Values.api.enabled }}
{{- $api := .Values.api }}
{{- $name := printf "%s-api" (include "beliefd.name" .) }}
{{- $labels := printf "%s\napp.kubernetes.io/component: api" (include "beliefd.labels" .) }}
{{- /* The tokens are in these pods' values alone, so no worker or Job is given one. */}}
{{- $own := deepCopy .Values }}
{{- $env := list }}
{{- range $token, $it := $api.tokens }}
{{- $_ := set $own.secrets (printf "serve.tokens.%s.secret" $token) $it }}
{{- range $field, $value := pick $it "workspace" "access" }}
{{- $env = append $env (dict "name" (printf "BELIEFD_SERVE__TOKENS__%s__%s" $token $field | upper) "value" $value) }}
{{- end }}
{{- end }}
{{- $_ := set $own "env" (concat $env $own.env) }}
{{- $_ := set $own "resources" $api.resources }}
{{- $root := dict "Values" $own "Chart" .Chart }}
{{- $args := list "serve" "--listen=0.0.0.0:8765" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ $api.replicas }}
  strategy:
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{ merge (dict "checksum/settings" (include "beliefd.settings" . | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "beliefd.pod" (dict "root" $root "args" $args "configMap" (include "beliefd.name" .) "probes" true "http" true) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - { name: http, port: 8765, targetPort: http }
    - { name: metrics, port: 9464, targetPort: metrics }
{{- include "beliefd.disruptionBudget" (dict "root" . "name" $name "selector" $labels) }}
{{- include "beliefd.serviceMonitor" (dict "root" . "name" $name "selector" $labels) }}
{{- end }}
