{{/*
The spec of each pod. It takes `root`, `args` and `configMap`; `probes` for a Deployment, `http` for the API,
and `claim` for a volume to work in.
*/}}
{{- define "beliefd.pod" -}}
{{- $values := .root.Values -}}
automountServiceAccountToken: false
enableServiceLinks: false
terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
containers:
  - name: beliefd
    image: "{{ $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
    imagePullPolicy: {{ $values.image.pullPolicy }}
    args:
      - --config=/etc/beliefd/settings/beliefd.toml
      - {{ printf "--workspace=%s" $values.workspace | quote }}
      - {{ printf "--graph=%s" $values.graph | quote }}
      {{- toYaml .args | nindent 6 }}
    env:
      {{- range $setting, $_ := $values.secrets }}
      - name: BELIEFD_{{ trimSuffix "_file" $setting | replace "." "__" | upper }}_FILE
        value: /etc/beliefd/secrets/{{ $setting }}
      {{- end }}
      {{- range $values.env }}
      - {{ toJson . }}
      {{- end }}
    {{- if .probes }}
    ports:
      - { name: metrics, containerPort: 9464 }
      {{- if .http }}
      - { name: http, containerPort: 8765 }
    lifecycle:
      # Requests go on arriving until every node has heard that the pod is leaving.
      preStop: { exec: { command: [sleep, "5"] } }
      {{- end }}
    livenessProbe:
      httpGet: { path: /healthz, port: metrics }
      periodSeconds: 10
      timeoutSeconds: 5
    readinessProbe:
      httpGet: { path: /readyz, port: {{ if .http }}http{{ else }}metrics{{ end }} }
      periodSeconds: 5
      timeoutSeconds: 5
      failureThreshold: 2
    {{- end }}
    resources: {{ toJson $values.resources }}
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: { drop: [ALL] }
    {{- if .claim }}
    workingDir: /data
    {{- end }}
    volumeMounts:
      - { name: settings, mountPath: /etc/beliefd/settings, readOnly: true }
      {{- if $values.secrets }}
      - { name: secrets, mountPath: /etc/beliefd/secrets, readOnly: true }
      {{- end }}
      {{- if .claim }}
      - { name: data, mountPath: /data }
      {{- end }}
volumes:
  - name: settings
    configMap: { name: {{ .configMap }} }
  {{- with $values.secrets }}
  - name: secrets
    projected:
      defaultMode: 288 # 0440
      sources:
        {{- range $setting, $secret := . }}
        - secret:
            name: {{ quote $secret.name }}
            items: [{ key: {{ quote $secret.key }}, path: {{ $setting }} }]
        {{- end }}
  {{- end }}
  {{- with .claim }}
  - name: data
    persistentVolumeClaim: { claimName: {{ quote . }} }
  {{- end }}
{{- end -}}
