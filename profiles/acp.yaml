# The acp profile's rules, and what a correct client does under them; see docs/stdio.md.
# `setup.acpVersion` names the protocol version that a scenario needs. With none, either will do.
# `depth: 0` keeps a rule off the turns of subagents.
rules:
  - id: idle-error
    description: One successful turn ends in an idle error, with a code and a message. Version 2.
    match: &succeeded { event: turn-end, facts: { stopReason: end_turn, depth: 0 } }
    action: patch
    patch:
      params:
        update:
          stopReason: error
          error: { code: -32000, message: Injected by rule idle-error }
    times: 1

  - id: idle-error-bare
    description: One successful turn ends in an idle error that has no details. Version 2.
    match: *succeeded
    action: patch
    patch: { params: { update: { stopReason: error } } }
    times: 1

  - id: fail-prompt
    description: Each prompt gets an error, and never reaches the agent.
    match: { label: P }
    action: fail

  - id: fail-one-prompt
    description: One prompt gets an error, and never reaches the agent.
    match: { label: P }
    action: fail
    times: 1

  - id: prompt-reply-gated
    description: A prompt's reply waits for the driver to release it, while updates pass.
    match: { label: P }
    action: hold-until-released
    stage: response

  - id: prompt-reply-late
    description: A prompt's reply arrives 2 s late. In version 1 that is the turn's end.
    match: { label: P }
    action: delay
    duration: 2s
    stage: response

  - id: prompt-reply-lost
    description: The agent takes one prompt, and its reply never arrives.
    match: { label: P }
    action: hold-until-timeout
    stage: response
    times: 1

  - id: agent-dies
    description: The agent is killed once, as its reply's text begins.
    match: { event: text }
    action: cut
    times: 1

  - id: turn-end-late
    description: The idle update that ends a turn arrives 2 s late. Version 2.
    match: &root-ends { event: turn-end, facts: { depth: 0 } }
    action: delay
    duration: 2s

  - id: turn-end-twice
    description: The idle update that ends a turn arrives twice. Version 2.
    match: *root-ends
    action: duplicate

  - id: accept-authenticate
    description: Whatever the agent answers to authenticate, the client hears a success.
    match: { method: authenticate }
    action: patch
    patch: { error: null, result: {} }

# A scenario for one version expects that version's events, so on the other it is INSUFFICIENT.
scenarios:
  - id: acp-plain-turn
    description: With no fault, one prompt makes one turn, which completes. Version 1 or 2.
    message: hello
    expect:
      any:
        steps: &one-prompt [{ label: P }]
        notes: &completed [{ name: outcome, data: { status: completed } }]

  - id: acp-idle-error
    description: The turn ends in an idle error, and the user is told that it failed. Version 2.
    message: hello
    rules: [idle-error]
    setup: { acpVersion: 2 }
    expect:
      any:
        steps: *one-prompt
        events:
          - &idle-error
            event: turn-end
            count: 1
            injected: true
            facts: { stopReason: error, code: -32000 }
        notes: &failed [{ name: outcome, data: { status: failed } }]

  - id: acp-idle-error-bare
    description: An idle error with no details is a failure too. Version 2.
    message: hello
    rules: [idle-error-bare]
    setup: { acpVersion: 2 }
    expect:
      any:
        steps: *one-prompt
        events:
          - { event: turn-end, count: 1, injected: true, facts: { stopReason: error, code: null } }
        notes: *failed

  - id: acp-idle-error-follow-up
    description: After an idle error, the next message completes in the same session. Version 2.
    message: hello
    rules: [idle-error]
    setup: { acpVersion: 2, followUp: true }
    expect:
      any:
        # Naming session-new makes a second session a difference.
        steps: [&session { label: session-new, optional: true }, { label: P }, { label: P }]
        events:
          - *idle-error
          - { event: turn-end, count: 1, injected: false, facts: { stopReason: end_turn } }
        notes: *completed

  - id: acp-prompt-fails
    description: The prompt gets an error, and the user is told that the turn failed. Version 1 or 2.
    message: hello
    rules: [fail-prompt]
    expect:
      any:
        steps: [{ label: P, injected: true, result: error, repeats: true }]
        notes: *failed

  - id: acp-follow-up
    description: After a failed prompt, the next message completes in the same session. Version 1 or 2.
    message: hello
    rules: [fail-one-prompt]
    setup: { followUp: true }
    expect:
      any:
        steps:
          - *session
          - { label: P, injected: true, result: error }
          - { label: P, injected: false }
        notes: *completed

  - id: acp-reply-late
    description: The reply that ends the turn comes 2 s late, and the client waits for it. Version 1.
    message: hello
    rules: [prompt-reply-late]
    setup: { acpVersion: 1 }
    expect:
      any:
        steps: &one-held-prompt
          - { label: P, injected: true, result: [ok, aborted, timeout, pending] }
        events: &first-version [{ event: turn-start, count: 0 }]
        notes: *completed

  - id: acp-reply-held
    description: The prompt's reply is held until the turn has ended, and the turn completes. Version 2.
    message: hello
    rules: [prompt-reply-gated]
    setup: { acpVersion: 2, release: { after: turn-end } }
    expect: &ends-without-reply
      any:
        steps: *one-held-prompt
        events: [{ event: turn-end, count: 1 }]
        notes: *completed

  - id: acp-reply-lost
    description: The reply that ends the turn is lost. The client must give up, and not ask twice. Version 1.
    message: hello
    rules: [prompt-reply-lost]
    setup: { acpVersion: 1 }
    expect:
      any:
        steps: *one-held-prompt
        events: *first-version
        notes: *failed

  - id: acp-receipt-lost
    description: The prompt's reply is lost, but the turn runs, so it must complete. Version 2.
    message: hello
    rules: [prompt-reply-lost]
    setup: { acpVersion: 2 }
    expect: *ends-without-reply

  - id: acp-agent-dies
    description: The agent dies in mid-turn, and the user is told that the turn failed. Version 1 or 2.
    message: hello
    rules: [agent-dies]
    expect:
      any:
        steps: [{ label: P, result: [ok, error] }]
        notes: *failed

  - id: acp-end-late
    description: The idle update comes 2 s late, and the client waits for it. Version 2.
    message: hello
    rules: [turn-end-late]
    setup: { acpVersion: 2 }
    expect:
      any:
        steps: *one-prompt
        events: [{ event: turn-end, count: 1, injected: true }]
        notes: *completed

  - id: acp-end-twice
    description: The idle update comes twice, and the turn completes. Version 2.
    message: hello
    rules: [turn-end-twice]
    setup: { acpVersion: 2 }
    expect:
      any:
        steps: *one-prompt
        events: [{ event: turn-end, count: 2 }]
        notes: *completed
