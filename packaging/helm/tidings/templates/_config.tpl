{{- define "tidings.validateValues" -}}
{{- if eq .Values.database "postgres" }}
  {{- range list "database" "admin-key" "master-key" }}
    {{- if not (or (hasKey $.Values.secrets .) (hasKey $.Values.config .)) }}
      {{- fail (printf "database=postgres needs secrets.%s, as {name: SECRET, key: KEY}" .) }}
    {{- end }}
  {{- end }}
{{- else if gt (int .Values.replicaCount) 1 }}
  {{- fail "database=sqlite allows one node: set replicaCount=1, or database=postgres" }}
{{- else if or (hasKey .Values.secrets "database") (hasKey .Values.config "database") }}
  {{- fail "a database URL is set, but database=sqlite: set database=postgres" }}
{{- end }}
{{- range $key, $value := dict "listen" "service.port" "data" "persistence" "drain" "shutdown.drainSeconds" }}
  {{- if hasKey $.Values.config $key }}
    {{- fail (printf "the chart sets config.%s: use %s" $key $value) }}
  {{- end }}
{{- end }}
{{- range $key, $_ := .Values.secrets }}
  {{- if hasKey $.Values.config $key }}
    {{- fail (printf "%s is in both config and secrets: keep one" $key) }}
  {{- end }}
{{- end }}
{{- if hasKey .Values.files "tidings.yaml" }}
  {{- fail "the chart generates tidings.yaml: put its keys in config, not in files" }}
{{- end }}
{{- end }}

{{/* The configuration file. It refers to secrets, and never contains them. */}}
{{- define "tidings.config" -}}
{{- include "tidings.validateValues" . }}
{{- $config := deepCopy .Values.config }}
{{- $_ := set $config "listen" ":8080" }}
{{- $_ := set $config "data" "/data" }}
{{- $_ := set $config "drain" (printf "%ds" (int .Values.shutdown.drainSeconds)) }}
{{- if and .Values.ingress.host (not (hasKey $config "public-url")) }}
  {{- $_ := set $config "public-url" (printf "%s://%s" (ternary "http" "https" (empty .Values.ingress.tlsSecretName)) .Values.ingress.host) }}
{{- end }}
{{- range $key, $_ := .Values.secrets }}
  {{- $_ := set $config $key (printf "${file:secrets/%s}" $key) }}
{{- end }}
{{- toYaml $config }}
{{- end }}
