{{- if .Values.backfill.enabled }}
{{- $name := include "beliefd.name" . }}
{{- $args := prepend .Values.backfill.args "ingest" }}
{{- $pod := include "beliefd.pod" (dict "root" . "args" $args "configMap" $name "claim" .Values.backfill.claimName) }}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so other settings make another one. It pays nothing for what is stored already.
  name: {{ $name }}-backfill-{{ list $pod .Values.settings .Values.podAnnotations | toJson | sha256sum | trunc 8 }}
  labels: {{- include "beliefd.labels" . | nindent 4 }}
spec:
  backoffLimit: 2
  podFailurePolicy:
    rules:
      - { action: Ignore, onPodConditions: [{ type: DisruptionTarget, status: "True" }] }
  template:
    metadata:
      labels: {{- include "beliefd.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      restartPolicy: Never
      {{- $pod | nindent 6 }}
{{- end }}
