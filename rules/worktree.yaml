# What a correct T3 does when a thread's worktree is deleted between turns; see docs/t3.md.
#
# The thread is on feature/restore, in a worktree that T3 made. The project is on project/base.
# Each branch has a tag of the same name that points at the other branch's commit, so a T3 that
# takes a branch's name for the tag ends up at the wrong commit.
scenarios:
  - id: worktree-kept
    suite: worktree
    description: >-
      Nothing is deleted, so T3 must not recreate the worktree. OpenCode stands in for Codex.
    setup:
      project: tagged-branches
      script:
        - &thread { thread: main, branch: feature/restore, worktree: true }
        - &send { send: hello }
        - &end { wait: end }
        - *send
    expect:
      any:
        steps: &two-prompts [{ label: P }, { label: P }]
        notes:
          - &first-turn
            name: git-state
            data:
              turn: 1
              worktree: &original
                state: original
                branch: feature/restore
                commit: Commit on feature/restore
              promptDirectory: worktree
          - name: git-state
            data: { turn: 2, worktree: *original, promptDirectory: worktree }
          - &completed { name: outcome, data: { status: completed } }

  - id: worktree-deleted
    suite: worktree
    description: >-
      The worktree is deleted, and must come back at its branch's own commit. OpenCode stands in for
      Codex.
    setup:
      project: tagged-branches
      script: [*thread, *send, *end, { delete: worktree }, *send]
    expect:
      any:
        steps: *two-prompts
        notes:
          - *first-turn
          - name: git-state
            data:
              turn: 2
              worktree:
                state: recreated
                branch: feature/restore
                commit: Commit on feature/restore
              promptDirectory: worktree
          - *completed

  - id: worktree-branch-deleted
    suite: worktree
    description: >-
      The worktree and its branch are deleted, and both must be recreated from the project's current
      branch. OpenCode stands in for Codex.
    setup:
      project: tagged-branches
      script: [*thread, *send, *end, { delete: worktree }, { delete: branch }, *send]
    expect:
      any:
        steps: *two-prompts
        notes:
          - *first-turn
          - name: git-state
            data:
              turn: 2
              worktree: &from-project
                state: recreated
                branch: feature/restore
                commit: Commit on project/base
              promptDirectory: worktree
          - *completed

  - id: worktree-project-detached
    suite: worktree
    description: >-
      The worktree and its branch are deleted, and the project is on no branch, so the turn must fail
      before any prompt is sent. OpenCode stands in for Codex.
    setup:
      project: tagged-branches
      script: [*thread, *send, *end, { delete: worktree }, { delete: branch }, detach, *send]
    expect:
      any:
        steps: [{ label: P }]
        notes:
          - *first-turn
          - &nothing-recreated
            name: git-state
            data:
              { turn: 2, branchCommit: null, worktree: { state: missing }, promptDirectory: null }
          - { name: outcome, data: { status: failed } }

  - id: worktree-project-returns
    suite: worktree
    description: >-
      After a turn has failed in a detached project, the project returns to its branch. The next turn
      must work, and the failure must stay in the history. OpenCode stands in for Codex.
    setup:
      project: tagged-branches
      script:
        - *thread
        - *send
        - *end
        - { delete: worktree }
        - { delete: branch }
        - detach
        - *send
        - *end
        - { checkout: project/base }
        - *send
    expect:
      any:
        steps: *two-prompts
        notes:
          - { name: t3-turn, data: { turn: 1, status: completed, hasSavedError: false } }
          - *first-turn
          - { name: t3-turn, data: { turn: 2, status: failed } }
          - *nothing-recreated
          - { name: t3-turn, data: { turn: 3, status: completed, hasSavedError: true } }
          - name: git-state
            data: { turn: 3, worktree: *from-project, promptDirectory: worktree }
          - *completed
