eventTypes:
  exposure.match:
    description: One of your addresses has a new match, or a match has a new stage or severity.
    example: {customer_address_ref: addr_7Q2M, evidence_ref: ev_41C9, stage: PENDING, severity: high}
  exposure.revoked:
    description: >-
      A match has left your active set. Its stage is REVOKED if it was withdrawn, EXPIRED if its window ended, or STALE if
      its source is no longer trusted. No stage means that the address is safe.
    example: {customer_address_ref: addr_7Q2M, evidence_ref: ev_41C9, stage: REVOKED}
  coverage.health_changed:
    description: The status of an authority in your scope has changed to unobservable, lagging, unverified or observable.
    example: {authority: auth_19, status: lagging}
