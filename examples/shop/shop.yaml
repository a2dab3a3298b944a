# What the shop's traffic means, and one scenario about it. See docs/profiles.md.
profile:
  name: shop
  public: [idempotency-key] # The scenario compares it, and it opens nothing.
  secret: [x-shop-pin] # Its name does not give it away.
  labels:
    - id: charge
      match: { method: POST, path: /charges }
      facts:
        order: request.body.order
        key: request.headers."idempotency-key"
        charge: response.body.id
    - id: poll
      match: { method: GET, path: /charges/* }
      session: request.segments[1]
      background: true # A client may ask as often as it likes.
  events:
    - id: paid
      match: { message: { type: order.paid } }
      facts: { order: message.order }

scenarios:
  - id: lost-reply
    description: The shop takes the money and its reply is lost. The retry must carry the same key.
    rules:
      - { id: lose, match: { label: charge }, action: reset, stage: response, times: 1 }
    expect:
      any:
        - { label: charge, injected: true, result: error, facts: { key: k-1 } }
        - { label: charge, facts: { key: k-1 } }
