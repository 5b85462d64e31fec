{{- if .Values.ontology.content }}
{{- $name := printf "%s-ontology" (include "beliefd.name" .) }}
{{- $file := printf "ontology.%s" .Values.ontology.format }}
{{- $args := list "ontology" "apply" (printf "/etc/beliefd/settings/%s" $file) }}
{{- with .Values.ontology.validation }}{{ $args = concat $args (list "--validation" .) }}{{ end }}
# The hook runs before the release's own ConfigMap exists or changes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "beliefd.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  beliefd.toml: | {{- include "beliefd.settings" . | nindent 4 }}
  {{ $file }}: {{ toJson .Values.ontology.content }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  labels: {{- include "beliefd.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "beliefd.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      restartPolicy: Never
      {{- include "beliefd.pod" (dict "root" . "args" $args "configMap" $name) | nindent 6 }}
{{- end }}
