# The existing, published webhook contract of Parcelwren, a fictional courier, as a catalog.
#
#   tidings check examples/catalog/catalog.yaml
#   tidings serve --catalog examples/catalog/catalog.yaml --profile parcelwren
profiles:
  parcelwren:
    description: Parcelwren's tracking webhooks, version 2.
    event:
      ref: $id
      kind: $type
      happened: $occurredAtUnix
      parcel: $data
    body:
      apiVersion: 2
      account: $tenant
      notification: $event
    headers:
      User-Agent: Parcelwren-Hooks/2
      X-Parcelwren-Ref: $id
      X-Parcelwren-Try: $attempt
    signature:
      header: X-Parcelwren-Signature
      algorithm: hmac-sha512
      signed: "v2:$timestamp:$id:$body"
      encoding: base64
      timestampPrefix: ts=
      prefix: sig=
      separator: ";"
    secret: {prefix: pwk_, key: hex}
    test: {type: parcel.test, mark: {sandbox: true}}
    timeout: 8s
    retry: {first: 30s, factor: 3, max: 4h, within: 48h, jitter: 0.2}
    responses: {gone: disable, retryAfter: 10m}
    rotation: {overlap: 72h}
    receiver: {tolerance: 10m, match: [X-Parcelwren-Ref], require: [apiVersion]}

eventTypes:
  parcel.delivered:
    description: A parcel reached its recipient.
    example: {trackingNumber: PW204817, weightKg: 1.20, place: front desk}
    schema:
      type: object
      required: [trackingNumber]
      properties:
        trackingNumber: {type: string, pattern: "^PW[0-9]{6}$"}
        weightKg: {type: number, exclusiveMinimum: 0}
        place: {type: string}
  parcel.held:
    description: A parcel is on hold, or the reason has changed. Repeated daily until it is released.
    example: {trackingNumber: PW204817, reason: customs}
  parcel.released:
    description: A held parcel is moving again.

conditions:
  hold:
    description: A parcel that is not moving.
    require: [trackingNumber, reason]
    watch: [reason]
    ordered: true
    remind: 24h
    open:
      type: parcel.held
      values:
        reason: [customs, weather, address]
    close: {type: parcel.released}
