# The events of the built-in mosaicdeck profile. Webhooks belong to the paid plans, so a new tenant gets only chat:
#
#   tidings serve --catalog examples/catalog/mosaicdeck.yaml --profile mosaicdeck --allowed-kinds slack,discord
#   tidings tenants set acme --allowed-kinds webhook,slack,discord
eventTypes:
  alert.firing:
    description: An alert has started, or is still firing after another 6 hours.
    example: {rule: site_down, site: site_shop, state: firing, summary: The home page returns 503, url: "https://app.example.com/sites/shop"}
    schema:
      type: object
      required: &required [rule, state, summary, url]
      properties:
        rule: &rule
          type: string
          enum: [site_down, endpoint_unreachable, status_down, error_spike, traffic_drop, metric_threshold]
        site: &site {type: [string, "null"]}
        state: {type: string, const: firing}
        summary: &summary {type: string, minLength: 1}
        url: &url {type: string, format: uri}

  alert.resolved:
    description: An alert has ended. It has the same id as when it fired.
    example: {rule: site_down, site: site_shop, state: resolved, summary: The home page is up, url: "https://app.example.com/sites/shop"}
    schema:
      type: object
      required: *required
      properties:
        rule: *rule
        site: *site
        state: {type: string, const: resolved}
        summary: *summary
        url: *url
