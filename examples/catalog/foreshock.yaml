# The events of the built-in foreshock profile. With these schemas, a direct publish obeys the same rules as the
# exposure and coverage conditions. The contract does not list the stages of an active match, or the severities.
#
#   tidings serve --catalog examples/catalog/foreshock.yaml --profile foreshock
eventTypes:
  exposure.match:
    description: One of your addresses has a new match, or a match has a new stage or severity.
    example: {customer_address_ref: addr_7Q2M, evidence_ref: ev_41C9, stage: PENDING, severity: high}
    schema:
      type: object
      required: [customer_address_ref, evidence_ref]
      properties:
        customer_address_ref: &reference {type: string, minLength: 1}
        evidence_ref: *reference
        stage: {type: string, not: {enum: &finalStages [REVOKED, EXPIRED, STALE]}}
        severity: {type: string}

  exposure.revoked:
    description: >-
      A match has left your active set. Its stage is REVOKED if it was withdrawn, EXPIRED if its window ended, or STALE if
      its source is no longer trusted. No stage means that the address is safe.
    example: {customer_address_ref: addr_7Q2M, evidence_ref: ev_41C9, stage: REVOKED}
    schema:
      type: object
      required: [customer_address_ref, evidence_ref, stage]
      properties:
        customer_address_ref: *reference
        evidence_ref: *reference
        stage: {type: string, enum: *finalStages}

  coverage.health_changed:
    description: The status of an authority in your scope has changed.
    example: {authority: auth_19, status: lagging}
    schema:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [unobservable, lagging, unverified, observable]}
