rules:
  - id: sample-fail
    description: Every field that any rule can have.
    match:
      label: P
      method: POST
      path: /api/session/*/prompt
      directory: /project
      session: ses_1
      query: { n: 1 }
      headers: { x-test: 'yes' }
      body: { skills: [{ id: greet }] }
    action: fail
    armed: false
    skip: 1
    times: 2
    probability: 0.5
    stage: response
    status: 429
    headers: { retry-after: 3 }
    body: { message: slow down }
  - { id: sample-reset, match: { path: '/reset/**' }, action: reset }
  - { id: sample-hang, match: { label: 'M:extra' }, action: hold-until-timeout }
  - { id: sample-gate, match: { label: M }, action: hold-until-released }
  - { id: sample-empty-list, match: { path: /api/info }, action: empty-list }
  - { id: sample-empty-body, match: { label: S3 }, action: empty-body }
  - { id: sample-remove, match: { label: S1 }, action: remove-items, ids: [other] }
  - { id: sample-delay, match: { label: S2 }, action: delay, duration: 250ms, jitter: 10 }
  - { id: sample-truncate, match: { label: compact }, action: truncate, bytes: 4 }
  - { id: sample-throttle, match: { label: command-list }, action: throttle, bytesPerSecond: 1000 }
  - { id: sample-patch, match: { message: { type: a } }, action: patch, patch: { type: b } }
  - { id: sample-drop, match: { message: {}, direction: to-upstream }, action: drop }
  - { id: sample-duplicate, match: { message: { type: c } }, action: duplicate }
  - { id: sample-inject, match: { message: { type: d } }, action: inject, data: { type: e } }
  - { id: sample-stall, match: { message: { type: f } }, action: stall }
  - { id: sample-cut, match: { message: { type: g } }, action: cut }
  - { id: sample-overtaken, match: { message: { type: h } }, action: delay, duration: 1s, overtake: true }

scenarios:
  - id: sample
    description: Every field that a scenario can have.
    message: $greet
    given: [fresh-directory]
    setup: { anything: goes }
    rules: [sample-gate, { id: in-place, match: { label: S2 }, action: fail }]
    minWait: 4s
    quiet: 10ms
    owed: [client-log]
    expect:
      old: N/A
      short: [{ label: command, name: hello }]
      new:
        steps:
          - { label: 'M:setup', optional: true, repeats: true }
          - { label: S1, has: [greet], lacks: [HOME], empty: false, injected: false }
          - { label: M, result: [ok, aborted], during: stop }
          - { label: S2, result: error, status: 503 }
          - { label: P, skills: [greet], delivery: null, attachment: false }
        events:
          - { event: [b, c], count: 1, injected: true }
        notes: [stop]
