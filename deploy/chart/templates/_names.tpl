{{/* Short enough to leave room for the Jobs' suffixes. */}}
{{- define "beliefd.name" -}}
{{- ternary .Release.Name (printf "%s-beliefd" .Release.Name) (contains "beliefd" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "beliefd.labels" -}}
app.kubernetes.io/name: beliefd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "beliefd.workerLabels" -}}
{{ include "beliefd.labels" . }}
app.kubernetes.io/component: worker
{{- end -}}
