eventTypes:
  alert.firing:
    description: An alert has started, or is still firing after another 6 hours.
    example: {rule: site_down, site: site_shop, state: firing, summary: The home page returns 503, url: "https://app.example.com/sites/shop"}
  alert.resolved:
    description: An alert has ended. It has the same id as when it fired.
    example: {rule: site_down, site: site_shop, state: resolved, summary: The home page is up, url: "https://app.example.com/sites/shop"}
