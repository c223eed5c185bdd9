# The built-in condition kinds, in catalog format: see docs/catalog.md.
conditions:
  alert:
    description: A problem that is firing until it is resolved.
    id: {prefix: ae_, form: ulid}
    require: [rule, summary, url]
    ordered: true
    remind: 6h
    open:
      type: alert.firing
      fields: {state: firing}
    close:
      type: alert.resolved
      fields: {state: resolved}
    expire:
      fields: {expired: true}
      suffixes: {summary: " (expired: no longer reported)"}

  exposure:
    description: A match on one of the tenant's addresses.
    watch: [stage, severity]
    require: [customer_address_ref, evidence_ref]
    open:
      type: exposure.match
    close:
      type: exposure.revoked
      fields: {stage: REVOKED}
      values:
        stage: [REVOKED, EXPIRED, STALE]
    expire:
      fields: {stage: EXPIRED}

  coverage:
    description: An authority is not fully observable.
    watch: [status]
    require: [status]
    open:
      type: coverage.health_changed
      values:
        status: [unobservable, lagging, unverified]
    close:
      type: coverage.health_changed
      fields: {status: observable}
      values:
        status: [observable]
