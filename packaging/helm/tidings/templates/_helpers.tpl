{{/* At most 52 characters, which is the limit of a StatefulSet's name. */}}
{{- define "tidings.name" -}}
{{ ternary .Release.Name (printf "%s-tidings" .Release.Name) (contains "tidings" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "tidings.selectorLabels" -}}
app.kubernetes.io/name: tidings
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The metadata of every resource. More labels can follow it. */}}
{{- define "tidings.metadata" -}}
name: {{ include "tidings.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "tidings.selectorLabels" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "tidings.scheme" -}}
{{ ternary "HTTPS" "HTTP" (hasKey .Values.config "tls-cert") }}
{{- end }}
