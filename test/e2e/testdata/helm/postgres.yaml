database: postgres
replicaCount: 3
config:
  catalog: catalog.yaml
  profile: shop
  max-event: 2097152
  brand-color: "#0b7285"
secrets:
  database: {name: postgres, key: uri}
  admin-key: {name: tidings, key: admin}
  master-key: {name: tidings, key: master}
files:
  catalog.yaml: |
    profiles:
      shop: {extends: standard}
ingress: {host: webhooks.example.com, className: internal, tlsSecretName: webhooks-tls, annotations: {a: b}}
serviceMonitor:
  keySecret: {name: tidings, key: metrics}
  labels: {release: prometheus}
podLabels: {team: platform}
nodeSelector: {pool: general}
extraEnv: [{name: TIDINGS_LOG_LEVEL, value: debug}]
