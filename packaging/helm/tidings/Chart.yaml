apiVersion: v2
name: tidings
description: A self-hosted webhook delivery server, as one SQLite node or several PostgreSQL nodes.
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0" # the image has no shell, so the preStop hook needs the sleep action
