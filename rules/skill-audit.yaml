# Does a client attach the skills that a message mentions? `before` is a client that lists skills
# once. `after` lists models and then skills again when a mention is missing from the first list.
# The project has the skills `greet` and `other`, the command `hello`, and no skill `HOME`.
scenarios:
  - id: R01
    description: A message with no mention reads nothing.
    message: hello
    expect: &no-reads
      before: &bare-prompt [{ label: P, skills: [] }]
      after: *bare-prompt

  - id: R01-currency
    description: An amount of money is no mention.
    message: cost $10
    expect: *no-reads

  - id: R01-embedded
    description: A dollar sign inside a word is no mention.
    message: foo$greet
    expect: *no-reads

  - id: R02
    description: Mentions keep their order, without repeats.
    message: $greet $other $greet
    expect:
      before: &both-found
        - { label: S1, has: [greet, other] }
        - { label: P, skills: [greet, other] }
      after: *both-found

  - id: R03
    description: A new thread in a new directory waits for its set-up model read.
    message: $greet
    given: [fresh-directory]
    setup: { thread: new }
    expect:
      before: &after-setup
        - { label: 'M:setup', repeats: true }
        - { label: S1, has: [greet] }
        - { label: P, skills: [greet] }
      after: *after-setup

  - id: R04
    description: After a restart, OpenCode's first skill list is empty.
    message: $greet again please
    setup: { opencode: restarted }
    owed: [unit-test]
    expect:
      before:
        - { label: S1, injected: false, skills: [] }
        - { label: P, skills: [] }
      after:
        - { label: S1, injected: false, skills: [] }
        - { label: M }
        - { label: S2, has: [greet] }
        - { label: P, skills: [greet] }

  - id: R04-builtins
    description: After a restart, the first skill list holds only the built-in skills.
    message: $greet again please
    setup: { opencode: restarted, pollFor: opencode }
    expect:
      before:
        - &builtins { label: S1, injected: false, empty: false, lacks: [greet, other] }
        - { label: P, skills: [] }
      after:
        - *builtins
        - { label: M }
        - { label: S2, has: [greet] }
        - { label: P, skills: [greet] }

  - id: R05
    description: After a restart, the scan is caught half way.
    message: $greet $other
    setup: { opencode: restarted, project: slow-scan, pollFor: greet }
    expect:
      before:
        - { label: S1, injected: false, has: [greet], lacks: [other] }
        - { label: P, skills: [greet] }
      after:
        - { label: S1, injected: false, has: [greet], lacks: [other] }
        - { label: M }
        - { label: S2, has: [other] }
        - { label: P, skills: [greet, other] }

  - id: R05-injected
    description: One of two mentioned skills is removed from S1.
    message: $greet $other
    rules:
      - { id: s1-without-other, match: { label: S1 }, action: remove-items, ids: [other] }
    expect:
      before:
        - { label: S1, injected: true, has: [greet], lacks: [other] }
        - { label: P, skills: [greet] }
      after:
        - { label: S1, injected: true, has: [greet], lacks: [other] }
        - { label: M }
        - { label: S2, has: [other] }
        - { label: P, skills: [greet, other] }

  - id: R06
    description: A shell variable looks like a mention, and costs one more round.
    message: echo $HOME
    expect:
      before:
        - { label: S1, has: [greet], lacks: [HOME] }
        - { label: P, skills: [] }
      after:
        - { label: S1, has: [greet], lacks: [HOME] }
        - { label: M }
        - { label: S2, lacks: [HOME] }
        - { label: P, skills: [] }

  - id: R07
    description: A real skill beside a shell variable is still attached.
    message: $greet then echo $HOME
    expect:
      before:
        - { label: S1, has: [greet], lacks: [HOME] }
        - { label: P, skills: [greet] }
      after:
        - { label: S1, has: [greet], lacks: [HOME] }
        - { label: M }
        - { label: S2, has: [greet], lacks: [HOME] }
        - { label: P, skills: [greet] }

  - id: R08
    description: An empty S2 does not lose what S1 found.
    message: $greet then echo $HOME
    rules: [empty-s2]
    owed: [unit-test]
    expect:
      before: &one-read
        - { label: S1, has: [greet] }
        - { label: P, skills: [greet] }
      after:
        - { label: S1, has: [greet] }
        - { label: M }
        - { label: S2, injected: true, skills: [] }
        - { label: P, skills: [greet] }

  - id: R09
    description: An HTTP error on S2 does not lose what S1 found.
    message: $greet then echo $HOME
    rules: [fail-s2]
    expect: &s2-fails
      before: *one-read
      after:
        - { label: S1, has: [greet] }
        - { label: M }
        - { label: S2, injected: true, result: error }
        - { label: P, skills: [greet] }

  - id: R09-reset
    description: A connection reset on S2 does not lose what S1 found.
    message: $greet then echo $HOME
    rules: [reset-s2]
    expect: *s2-fails

  - id: R10
    description: A timeout on S2 does not lose what S1 found.
    message: $greet then echo $HOME
    rules: [hold-s2]
    expect:
      before: *one-read
      after:
        - { label: S1, has: [greet] }
        - { label: M }
        - { label: S2, injected: true, result: timeout }
        - { label: P, skills: [greet] }

  - id: R11
    description: After an HTTP error on S1, S2 finds the skill.
    message: $greet
    rules: [fail-s1]
    expect: &s1-fails
      before:
        - { label: S1, injected: true, result: error }
        - { label: P, skills: [] }
      after:
        - { label: S1, injected: true, result: error }
        - { label: M }
        - { label: S2, has: [greet] }
        - { label: P, skills: [greet] }

  - id: R11-reset
    description: After a connection reset on S1, S2 finds the skill.
    message: $greet
    rules: [reset-s1]
    expect: *s1-fails

  - id: R12
    description: After a timeout on S1, S2 finds the skill.
    message: $greet
    rules: [hold-s1]
    expect:
      before:
        - { label: S1, injected: true, result: timeout }
        - { label: P, skills: [] }
      after:
        - { label: S1, injected: true, result: timeout }
        - { label: M }
        - { label: S2, has: [greet] }
        - { label: P, skills: [greet] }

  - id: R13
    description: A failed M and an empty S2 do not stop the turn.
    message: $greet then echo $HOME
    rules: [fail-m, empty-s2]
    owed: [client-log]
    expect:
      before: *one-read
      after:
        - { label: S1, has: [greet] }
        - { label: M, injected: true, result: error }
        - { label: S2, injected: true, skills: [] }
        - { label: P, skills: [greet] }

  - id: R14-found
    description: S2 starts only once M has timed out, and finds the skill.
    message: $greet
    rules: [empty-s1, hold-m]
    owed: [client-log]
    expect:
      before: &emptied
        - { label: S1, injected: true, skills: [] }
        - { label: P, skills: [] }
      after:
        - { label: S1, injected: true, skills: [] }
        - { label: M, injected: true, result: timeout }
        - { label: S2, has: [greet] }
        - { label: P, skills: [greet] }

  - id: R14-empty
    description: S2 starts only once M has timed out, and the prompt goes out with no skill.
    message: $greet
    rules: [empty-s1, hold-m, empty-s2]
    owed: [client-log]
    expect:
      before: *emptied
      after:
        - { label: S1, injected: true, skills: [] }
        - { label: M, injected: true, result: timeout }
        - { label: S2, injected: true, skills: [] }
        - { label: P, skills: [] }

  - id: R15
    description: Stop while M is held, and no prompt follows.
    message: $greet
    rules: [empty-s1, gate-m]
    setup: { stopAt: M }
    quiet: 1s
    expect:
      before: N/A
      after:
        steps:
          - { label: S1, injected: true, skills: [] }
          - { label: M, injected: true, result: [ok, aborted, timeout], during: stop }
          - { label: S2, optional: true, result: [ok, error, aborted, timeout] }
        notes: [stop, settled]

  - id: R16
    description: A known command reads no skills.
    message: /hello $greet
    expect:
      before: &command
        - { label: command-list, has: [hello], repeats: true }
        - { label: command, name: hello }
      after: *command

  - id: R17
    description: Compacting reads no skills.
    message: /compact
    setup: { thread: history }
    expect:
      before: [{ label: compact }]
      after: [{ label: compact }]

  - id: R18
    description: Steering a running turn reads no skills.
    message: $greet
    given: [running-turn]
    setup: { thread: running }
    expect:
      before: &steer [{ label: P, skills: [], delivery: steer }]
      after: *steer

  - id: R19-attachment
    description: With an attachment, a command's name is plain text.
    message: /hello $greet
    setup: { attach: notes.txt }
    expect:
      before: &attached
        - { label: S1, has: [greet] }
        - { label: P, skills: [greet], attachment: true }
      after: *attached

  - id: R19-unknown-command
    description: An unknown command is plain text.
    message: /not-a-command $greet
    expect:
      before: &not-a-command
        - { label: command-list, lacks: [not-a-command], repeats: true }
        - { label: S1, has: [greet] }
        - { label: P, skills: [greet] }
      after: *not-a-command
