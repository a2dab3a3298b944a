# The common races on OpenCode's event stream, in either generation.

rules:
  - id: turn-end-gated
    description: A turn's terminal event waits for the driver to release it.
    match: &turn-end { label: events, event: turn-end, facts: { outcome: succeeded } }
    action: hold-until-released

  - id: turn-end-overtaken
    description: A turn's terminal event waits for its release while later events pass it.
    match: *turn-end
    action: hold-until-released
    overtake: true

  - id: turn-end-late
    description: A turn's terminal event arrives 2 s late.
    match: *turn-end
    action: delay
    duration: 2s

  - id: turn-end-twice
    description: A turn's terminal event arrives twice.
    match: *turn-end
    action: duplicate

  - id: turn-end-lost
    description: A turn's terminal event never arrives.
    match: *turn-end
    action: drop

  - id: mid-turn-cut
    description: The event stream breaks once, as a turn's text begins.
    match: &mid-turn { label: events, event: text, facts: { begins: true } }
    action: cut
    times: 1

  - id: mid-turn-stall
    description: The event stream goes silent once, heartbeats too, as a turn's text begins.
    match: *mid-turn
    action: stall
    times: 1

  - id: wake-up-overtaken
    description: The event that starts a turn waits for its release while later events pass it.
    match: { label: events, event: turn-start }
    action: hold-until-released
    overtake: true
    times: 1
