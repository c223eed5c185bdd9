profiles:
  # A legacy wire format that one tenant still uses.
  shop-v1:
    description: The shop's first webhooks.
    event: {ref: $id, topic: $type, at: $occurredAtUnix, payload: $data}
    headers: {User-Agent: Shop-Hooks/1, X-Shop-Ref: $id}
    signature: {header: X-Shop-Signature, algorithm: hmac-sha256, signed: "$timestamp:$body", encoding: hex, timestampPrefix: t=, prefix: s=, separator: ","}
    timeout: 10s
    retry: {first: 1m, factor: 4, max: 6h, within: 48h}
    responses: {redirect: fail, gone: disable}

eventTypes:
  order.created:
    description: A customer placed an order.
    example: {order: ord_1001, sku: TEA-250, quantity: 2}
    schema:
      type: object
      required: [order]
      properties:
        order: {type: string}
        quantity: {type: integer, minimum: 1}
  order.paid:
    description: The payment for an order arrived.
    example: {order: ord_1001, total: 49.90, currency: EUR}
  order.shipped:
    description: An order left the warehouse.
    example: {order: ord_1001, trackingNumber: 9007199254740995}
  invoice.issued:
    description: An invoice is ready to be paid.
    example: {order: ord_1001, total: 49.90, currency: EUR}
