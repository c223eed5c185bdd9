{{- /* A StatefulSet stops its pod before it starts the next, which SQLite requires. */ -}}
{{- $isSQLite := eq .Values.database "sqlite" -}}
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $isSQLite }}
metadata:
  {{- include "tidings.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" . | nindent 6 }}
  template:
    {{- include "tidings.pod" . | nindent 4 }}
  {{- if not $isSQLite }}
  strategy:
    {{- toYaml .Values.strategy | nindent 4 }}
  {{- else }}
  serviceName: {{ include "tidings.name" . }}
  {{- /* With OrderedReady, an upgrade or a rollback does not replace a pod that is not ready, such as one with an invalid setting. */}}
  podManagementPolicy: Parallel
  {{- if not .Values.persistence.existingClaim }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ .Values.persistence.size | quote }}}
        {{- with .Values.persistence.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
  {{- end }}
  {{- end }}
