# What a correct T3 does on a plain turn and under faults; see docs/t3.md.
# "Reply at length." is a phrase that the stand-in model obeys.
rules:
  - id: fail-prompt
    description: A prompt gets a 500, and never reaches OpenCode.
    match: { label: P }
    action: fail
    status: 500

  - id: prompt-reply-lost
    description: OpenCode takes a prompt, and its reply is lost to a TCP reset.
    match: { label: P }
    action: reset
    stage: response
    times: 1

# The scenarios that wait longest come first, so that the others can run meanwhile.
scenarios:
  - id: t3-end-lost
    suite: t3
    description: The terminal event never arrives. The turn must still end, with its whole reply.
    message: &long Reply at length.
    rules: [turn-end-lost]
    expect: &whole-reply
      any:
        steps: &one-prompt [{ label: P }]
        notes: &whole-text
          - &whole-outcome
            name: outcome
            data: { status: completed, text: 'One, two, three, four, five. Done.' }

  - id: t3-stream-stalled
    suite: t3
    description: The event stream goes silent for 5 s in mid-reply, and then catches up.
    message: *long
    rules:
      - id: mid-turn-pause
        match: { label: events, event: text, facts: { begins: true } }
        action: delay
        duration: 5s
        times: 1
    expect: *whole-reply

  - id: t3-plain-turn
    suite: t3
    description: With no fault, one prompt makes one turn, which completes.
    message: hello
    expect:
      any:
        steps: *one-prompt
        events:
          - { event: turn-start, count: 1 }
          - { event: turn-end, count: 1, facts: { outcome: succeeded } }
        notes: [{ name: outcome, data: { status: completed } }]

  - id: t3-follow-up
    suite: t3
    description: A second message goes to the thread's own session, and gets its own reply.
    message: *long
    setup: { thread: history }
    expect:
      any:
        steps: *one-prompt
        events:
          - { event: session.created, count: 0 }
          - { event: turn-end, count: 1 }
        notes: *whole-text

  - id: t3-stop
    suite: t3
    description: Stop reaches OpenCode, and the turn ends with no reply.
    message: hello
    setup: { stopAt: running }
    expect:
      any:
        # T3 may drop the request once an event shows that it worked.
        steps: [{ label: P }, { label: interrupt, result: [ok, aborted], repeats: true }]
        notes: [stop, { name: outcome, data: { status: completed, text: '' } }]

  - id: t3-prompt-fails
    suite: t3
    description: OpenCode refuses the prompt, and the user is told that the turn failed.
    message: hello
    rules: [fail-prompt]
    expect:
      any:
        steps: [{ label: P, injected: true, status: 500, repeats: true }]
        notes: [{ name: outcome, data: { status: failed } }]

  - id: t3-prompt-reply-lost
    suite: t3
    description: The prompt is taken and its reply is lost. The client must show the answer, and not ask twice.
    message: *long
    rules: [prompt-reply-lost]
    expect:
      any:
        steps: [{ label: P, injected: true, result: error }]
        notes: *whole-text

  - id: t3-end-late
    suite: t3
    description: The terminal event comes 2 s late.
    message: *long
    rules: [turn-end-late]
    expect: *whole-reply

  - id: t3-end-twice
    suite: t3
    description: The terminal event comes twice.
    message: *long
    rules: [turn-end-twice]
    expect: *whole-reply

  - id: t3-end-overtaken
    suite: t3
    description: The event that follows the terminal one passes it.
    message: *long
    rules: [turn-end-overtaken]
    setup: { generation: 1, release: { after: session.idle } }
    expect: *whole-reply

  - id: t3-start-overtaken
    suite: t3
    description: The reply begins before the event that starts its turn.
    message: *long
    rules: [wake-up-overtaken]
    setup: { release: { after: text } }
    expect: *whole-reply

  - id: t3-stream-cut
    suite: t3
    description: The event stream breaks in mid-reply. The client must show the whole text, and not ask twice.
    message: *long
    rules: [mid-turn-cut]
    expect: *whole-reply

  - id: t3-stop-then-send
    suite: t3-sessions
    description: After Stop, the next message gets its whole reply.
    message: *long
    setup:
      script: [{ send: *long, model: slow }, { wait: running }, stop, { wait: end }, send]
    expect:
      any:
        steps: [{ label: P }, { label: P }]
        notes: [stop, *whole-outcome]

  - id: t3-model-error
    suite: t3-sessions
    description: The model refuses the request, and the user is told that the turn failed.
    setup: { script: [{ send: hello, model: error }] }
    expect:
      any:
        steps: *one-prompt
        notes: [{ name: outcome, data: { status: failed } }]

  - id: t3-tool-call
    suite: t3-sessions
    description: The model calls a tool before it answers, and the turn completes with the whole reply.
    setup: { script: [{ send: *long, model: tool }] }
    expect: *whole-reply
