apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidings.metadata" . | nindent 2 }}
data:
  {{- merge (dict "tidings.yaml" (include "tidings.config" .)) .Values.files | toYaml | nindent 2 }}
