# The built-in profiles, in catalog format: see docs/profiles.md.
profiles:
  standard:
    description: Standard Webhooks 1.0.0, signed with HMAC-SHA256.
    templates: true
    event:
      id: $id
      type: $type
      timestamp: $occurredAt
      data: $data
    headers:
      webhook-id: $id
      webhook-timestamp: $timestamp
    signature:
      header: webhook-signature
      signed: $id.$timestamp.$body
      encoding: base64
      prefix: "v1,"
      separator: " "
    secret: {prefix: whsec_, key: base64}
    test:
      data: {destinationId: $destinationId}
      mark: {test: true}
    timeout: 15s
    retry:
      delays: [5s, 5m, 30m, 2h, 5h, 10h, 14h, 20h, 24h]
      jitter: 0.1
    responses: {gone: disable, retryAfter: 1h}
    disable: {after: 120h, failures: 20}
    rotation: {overlap: 24h}

  standard-ed25519:
    extends: standard
    description: Standard Webhooks 1.0.0, signed with Ed25519. Receivers need only the public key.
    templates: true
    signature: {algorithm: ed25519, prefix: "v1a,"}
    secret: {prefix: whsk_, publicPrefix: whpk_}

  svix:
    extends: standard
    description: Svix's signature and headers, with the event's data as the body.
    body: $data
    headers:
      webhook-id: null
      webhook-timestamp: null
      svix-id: $id
      svix-timestamp: $timestamp
    signature: {header: svix-signature}
    secret: {reveal: always}
    test:
      mark: {webhook_test: true}
    timeout: 30s
    retry:
      delays: [5s, 5m, 30m, 2h, 5h, 10h, 10h]
      jitter: 0.2
    responses: {gone: retry}

  cloudevents:
    extends: standard
    description: CloudEvents 1.0 in structured mode, signed as Standard Webhooks.
    event:
      specversion: "1.0"
      id: $id
      source: /tenants/$tenantEscaped
      type: $type
      time: $occurredAt
      datacontenttype: application/json
      data: $data
    novelty: string # an extension attribute cannot be an array
    headers:
      Content-Type: application/cloudevents+json

  stripe:
    extends: standard
    description: Stripe's signature and event structure.
    event:
      id: $id
      object: event
      type: $type
      created: $occurredAtUnix
      livemode: true
      data: {object: $data}
    headers: {webhook-id: null, webhook-timestamp: null}
    signature:
      header: Stripe-Signature
      signed: $timestamp.$body
      encoding: hex
      timestampPrefix: t=
      prefix: v1=
      separator: ","
    secret: {key: text}
    test:
      mark: {livemode: false}

  github:
    extends: standard
    description: GitHub's signature and headers, with the event's data as the body.
    # These headers are not signed, and the feed has no headers, so the body also has the event's id and type.
    event:
      $spread: $data
      event_id: $id
      event_type: $type
    headers:
      webhook-id: null
      webhook-timestamp: null
      X-GitHub-Event: $type
      X-GitHub-Delivery: $deliveryId
    signature:
      header: X-Hub-Signature-256
      signed: $body
      encoding: hex
      prefix: sha256=
      separator: null
    secret: {prefix: null, key: text}
    test:
      type: ping
      mark: {webhook_test: true}
    rotation: {overlap: 0s}

  shopify:
    extends: github
    description: Shopify's signature and headers, with the event's data as the body.
    headers:
      X-GitHub-Event: null
      X-GitHub-Delivery: null
      X-Shopify-Topic: $type
      X-Shopify-Shop-Domain: $tenant
      X-Shopify-API-Version: "2026-07"
      X-Shopify-Webhook-Id: $deliveryId
      X-Shopify-Event-Id: $id
      X-Shopify-Triggered-At: $occurredAt
    signature:
      header: X-Shopify-Hmac-Sha256
      encoding: base64
      prefix: null
    test: {type: webhook.test}

  mosaic:
    description: Mosaic's versioned envelope.
    event:
      id: $id
      object: event
      type: $type
      classification: $classification
      $spread: $data
    body:
      object: webhook_payload
      version: "2026-09-28"
      type: $messageType
      deliveryId: $deliveryId
      data: $event
    headers:
      content-type: application/json
      mosaic-event-id: $id
      mosaic-delivery-id: $deliveryId
      mosaic-timestamp: $timestamp
      user-agent: Mosaic-Webhooks/1.0 (+https://mosaic.dev)
    signature:
      header: mosaic-signature
      signed: $timestamp.$body
      prefix: v1=
    secret: {prefix: whsec_}
    test:
      type: mosaic.webhook.test
      event:
        id: $id
        object: webhook_test
        destinationId: $destinationId
        createdAt: $occurredAtMillis
      mark: {object: webhook_test}
    timeout: 10s
    retry:
      delays: [60s, 60s, 60s, 60s, 60s]
    responses: {redirect: fail}
    receiver:
      match: [mosaic-event-id, mosaic-delivery-id]
      require: [version]

  foreshock:
    description: Foreshock's exposure and coverage events.
    feedAlias: /v1/exposure
    event:
      event_id: $id
      event_type: $type
      occurred_at: $occurredAt
      $spread: $data
    headers:
      Foreshock-Signature-Timestamp: $timestamp
      Foreshock-Delivery-Id: $deliveryId
      Foreshock-Event-Type: $type
      Foreshock-Webhook-Attempt: $attempt
    signature:
      header: Foreshock-Signature
      signed: $timestamp.$body
      timestampPrefix: t=
      prefix: v1=
      separator: ","
    secret: {prefix: whsec_}
    deliveryId: perAttempt
    test:
      mark: {webhook_test: true}
    timeout: 5s
    retry: {first: 5s, factor: 2, max: 1h, within: 24h, jitter: 0.25}
    rotation: {overlap: 24h}

  mosaicdeck:
    description: Mosaicdeck's alert webhooks.
    event:
      id: $conditionId
      rule: $data.rule
      site: $data.site
      state: $data.state
      summary: $data.summary
      url: $data.url
      at: $occurredAtMillis
    signature:
      header: Mosaicdeck-Signature
      signed: $timestamp.POST.$target.$bodySha256
      timestampPrefix: t=
      prefix: v1=
      separator: ","
    secret: {prefix: whs_}
    test:
      data:
        rule: site_down
        summary: This is a test alert. Nothing is wrong.
        url: https://example.com/
      mark: {state: test}
    timeout: 10s
    retry:
      delays: [1m, 5m, 30m]
    receiver:
      deduplicate: [id, state, at]
