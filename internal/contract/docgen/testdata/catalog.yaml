# Profiles that cover the template branches that no built-in profile covers, and text that must be escaped.
profiles:
  escaping:
    description: "1. <script>alert(1)</script> [link](https://example.com) *bold* &amp;\n\n# Heading"
    event:
      "i`d|\n```": $id
      note: "<b>$type</b> | $tenant"
      list: [$type, 1.10, null]
      $spread: $data
    body:
      "\"); exit(1); //": "'\"\\ ``` */ %s {x} $${y} é😀\a\u2028"
      count: 1.10
      live: true
      nothing: null
      try: $attempt
      "e'v\\t😀": $event
    headers:
      "X-`Id'|%s": $id
      X-Type: $type
      X-Try: $attempt
    signature:
      header: "X-Sig`*"
      algorithm: hmac-sha1
      signed: "\"\n```\né😀\\ $type:$bodySha256:$target:$timestamp"
      encoding: base64url
      timestampPrefix: "t\"="
      prefix: "v\\`'="
      separator: "|"
    secret: {prefix: "k\"`_", key: hex}
    retry: {delays: []}
    rotation: {overlap: 1h}
    receiver:
      match: ["X-`Id'|%s", X-Try]
      require: ["\"); exit(1); //", count, live, nothing]

  hex-pair:
    extends: standard-ed25519
    signature: {encoding: hex, signed: $body, prefix: null}
    secret: {key: hex}
    retry: {delays: [1500ms]}

  url-pair:
    extends: standard-ed25519
    event: $data
    signature: {encoding: base64url, separator: null}
    rotation: {overlap: 0s}

eventTypes:
  note.made:
    description: "- ![image](https://example.com/x.png) <img src=x> `code` ~~gone~~\n===\n"
    example: {text: "```\n<script>alert(1)</script>"}
