name: tidings
arch: ${ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: The Tidings project
homepage: https://github.com/tidings/tidings
license: Apache-2.0
description: |
  Self-hosted webhook delivery server
  Stores events, signs them, delivers them and retries, on SQLite or PostgreSQL.
depends: [ca-certificates, passwd]
contents:
  - {src: "${BINARY}", dst: /usr/bin/tidings, expand: true, file_info: {mode: 0755}}
  - {src: packaging/tidings.service, dst: /lib/systemd/system/tidings.service, file_info: {mode: 0644}}
  # Readable only by root, because it can contain keys and a database password.
  - {src: packaging/tidings.env, dst: /etc/tidings/tidings.env, type: config|noreplace, file_info: {mode: 0600}}
  - {src: LICENSE, dst: /usr/share/doc/tidings/copyright, file_info: {mode: 0644}}
scripts:
  postinstall: packaging/postinst
  preremove: packaging/prerm
  postremove: packaging/postrm
