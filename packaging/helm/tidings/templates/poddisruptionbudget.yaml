{{- if gt (int .Values.replicaCount) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tidings.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* During a database outage no pod is ready, which must not block the drain of a node. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" . | nindent 6 }}
{{- end }}
