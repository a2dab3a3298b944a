# Races between a root session, its child and a background grandchild, on OpenCode 2.x.
# The messages are wordings that the stand-in model obeys; see docs/subagents.md.
rules:
  - id: root-end-overtaken
    description: The root's terminal event waits for its release while its subagents' events pass it.
    match: { label: events, event: turn-end, facts: { depth: 0 } }
    action: hold-until-released
    overtake: true
    times: 1

  - id: child-report-overtaken
    description: A background subagent's report waits for its release while the turn it wakes passes it.
    match: { label: events, event: session.inbox.enqueued, facts: { item: synthetic } }
    action: hold-until-released
    overtake: true
    times: 1

  - id: mid-reply-cut
    description: The event stream breaks once, and takes a piece of the reply's text with it.
    match: { label: events, event: session.text.delta }
    action: cut
    times: 1

scenarios:
  - id: subagent-order
    suite: subagents
    description: The child ends, then the root, then the grandchild, whose report runs the child again.
    audits: server
    message: &family 'Ask a subagent: Ask a background subagent: Reply after the root. Reply at length.'
    expect:
      any:
        events:
          - &child-ends { event: turn-end, count: 1, facts: { depth: 1 } }
          - &root-ends { event: turn-end, count: 1, facts: { depth: 0 } }
          - &grandchild-ends { event: turn-end, count: 1, facts: { depth: 2 } }
          - *child-ends

  - id: one-end-each
    suite: subagents
    description: Each execution, the root's and its child's, has exactly one terminal event.
    audits: server
    message: 'Ask a subagent: Say that it is done.'
    expect:
      any:
        events:
          - &root-starts { event: turn-start, count: 1, facts: { depth: 0 } }
          - &child-starts { event: turn-start, count: 1, facts: { depth: 1 } }
          - *child-ends
          - *root-ends

  - id: root-ends-last
    suite: subagents
    description: >-
      The grandchild overtakes the root, and the client must still complete the turn.
      Release the gate after the child's second terminal event.
    message: *family
    rules: [root-end-overtaken]
    setup: { release: { after: turn-end, count: 3 } }
    expect:
      any:
        events:
          - *child-ends
          - *grandchild-ends
          - *child-ends
          - { event: turn-end, count: 1, injected: true, facts: { depth: 0 } }
        notes: &completed [{ name: outcome, data: { status: completed } }]

  - id: late-report
    suite: subagents
    description: >-
      The child runs again before the client hears why, and the client must still complete the turn.
      Release the gate after the child's second terminal event.
    message: *family
    rules: [child-report-overtaken]
    setup: { release: { after: turn-end, count: 4 } }
    expect:
      any:
        events:
          - { event: session.inbox.enqueued, count: 3, facts: { item: user } }
          - { event: turn-end, count: 4 }
          - event: session.inbox.enqueued
            count: 1
            injected: true
            facts: { depth: 1, item: synthetic, state: completed }
        notes: *completed

  - id: mid-turn-reconnect
    suite: subagents
    description: The stream breaks in mid-reply. The client must show the whole text, and not ask twice.
    message: Reply at length.
    rules: [mid-reply-cut]
    expect:
      any:
        events: [*root-starts]
        atMost: [{ match: { label: P }, writes: 1 }]
        notes:
          - name: outcome
            data: { status: completed, text: 'One, two, three, four, five. Done.' }
