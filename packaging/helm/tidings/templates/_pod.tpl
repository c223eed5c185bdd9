{{- define "tidings.pod" -}}
{{- $isSQLite := eq .Values.database "sqlite" -}}
metadata:
  labels:
    {{- merge (include "tidings.selectorLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- /* The server reads its files once, so a change must replace the pods. */}}
    checksum/config: {{ list (include "tidings.config" .) .Values.files | toJson | sha256sum | quote }}
    {{- with .Values.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- /* The margin is for recording the last results and closing the database. */}}
  terminationGracePeriodSeconds: {{ add .Values.shutdown.preStopSeconds .Values.shutdown.drainSeconds 25 }}
  securityContext:
    {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- range $key := list "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
  {{- with index $.Values $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if not $isSQLite }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "tidings.selectorLabels" . | nindent 10 }}
  {{- end }}
  containers:
    - name: tidings
      image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
      {{- with .Values.image.pullPolicy }}
      imagePullPolicy: {{ . }}
      {{- end }}
      args: [serve]
      env:
        - {name: TIDINGS_CONFIG, value: /etc/tidings/tidings.yaml}
        {{- /* The image sets these two, and a variable would override the file. Empty means unset. */}}
        - {name: TIDINGS_LISTEN, value: ""}
        - {name: TIDINGS_DATA, value: ""}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - {name: http, containerPort: 8080}
      startupProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ include "tidings.scheme" . }}}
        periodSeconds: 2
        failureThreshold: {{ div .Values.startupTimeoutSeconds 2 }}
      {{- /* /healthz does not depend on the database, whose outage a restart would not end. */}}
      livenessProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ include "tidings.scheme" . }}}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: http, scheme: {{ include "tidings.scheme" . }}}
        periodSeconds: 5
        timeoutSeconds: 5
        failureThreshold: 2
      lifecycle:
        preStop:
          sleep: {seconds: {{ int .Values.shutdown.preStopSeconds }}}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      volumeMounts:
        - {name: config, mountPath: /etc/tidings, readOnly: true}
        {{- if $isSQLite }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - name: config
      projected:
        sources:
          - configMap: {name: {{ include "tidings.name" . }}}
          {{- range $setting, $secret := .Values.secrets }}
          - secret:
              name: {{ $secret.name | quote }}
              items: [{key: {{ $secret.key | quote }}, path: secrets/{{ $setting }}}]
          {{- end }}
    {{- if and $isSQLite .Values.persistence.existingClaim }}
    - name: data
      persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | quote }}}
    {{- end }}
    {{- with .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
