{{- if .Values.serviceMonitor.keySecret -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "tidings.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: http
      scheme: {{ include "tidings.scheme" . | lower }}
      authorization:
        credentials:
          {{- toYaml .Values.serviceMonitor.keySecret | nindent 10 }}
{{- end }}
