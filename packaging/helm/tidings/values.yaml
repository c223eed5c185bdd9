# No image is published: build the Dockerfile, and push it to your registry.
image:
  repository: tidings
  tag: latest
  pullPolicy: "" # Kubernetes' default
imagePullSecrets: []

# sqlite: a StatefulSet with one pod and a volume. postgres: a Deployment with replicaCount pods.
database: sqlite
replicaCount: 1

# The keys of the configuration file: see docs/configuration.md. The chart sets listen, data and drain.
config:
  log-format: json
  # public-url: https://webhooks.example.com

# Settings whose values are in existing Secrets. postgres needs database, admin-key and master-key.
secrets: {}
  # database: {name: tidings, key: database-url}
  # admin-key: {name: tidings, key: admin-key}
  # master-key: {name: tidings, key: master-key}
  # smtp-url: {name: tidings, key: smtp-url}

# Text files beside the configuration file, which can name them by a relative path.
files: {}
  # catalog.yaml: |
  #   (see docs/catalog.md)

# Only for sqlite. The volume must be block storage, not a network file system.
persistence:
  size: 20Gi
  storageClassName: ""
  existingClaim: ""

shutdown:
  # How long a terminating pod still serves, while load balancers remove it.
  preStopSeconds: 5
  # How long it then waits for requests and attempts in flight.
  drainSeconds: 20

# How long a start, including its migrations, may take.
startupTimeoutSeconds: 600

# Only for postgres.
strategy:
  type: RollingUpdate

service:
  type: ClusterIP
  port: 80
  annotations: {}

# An Ingress is created if host is set. It is then the default of public-url.
ingress:
  host: ""
  className: ""
  tlsSecretName: ""
  annotations: {}

# A ServiceMonitor for the Prometheus Operator is created if keySecret names a key with the metrics role.
serviceMonitor:
  keySecret: {} # {name: tidings, key: metrics-key}
  labels: {}

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 1Gi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
