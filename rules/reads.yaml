# Five faults for each of the three reads that resolve a skill mention.
rules:
  - id: fail-s1
    description: The first skill read gets a 503.
    match: { label: S1 }
    action: fail
    status: 503

  - id: reset-s1
    description: The first skill read gets a TCP reset.
    match: { label: S1 }
    action: reset

  - id: hold-s1
    description: The first skill read gets nothing, until the client gives up.
    match: { label: S1 }
    action: hold-until-timeout

  - id: gate-s1
    description: The first skill read waits for the driver to release it.
    match: { label: S1 }
    action: hold-until-released

  - id: empty-s1
    description: The first skill read gets a valid, empty list.
    match: { label: S1 }
    action: empty-list

  - id: fail-m
    description: The model read between S1 and S2 gets a 503.
    match: { label: M }
    action: fail
    status: 503

  - id: reset-m
    description: The model read between S1 and S2 gets a TCP reset.
    match: { label: M }
    action: reset

  - id: hold-m
    description: The model read between S1 and S2 gets nothing, until the client gives up.
    match: { label: M }
    action: hold-until-timeout

  - id: gate-m
    description: The model read between S1 and S2 waits for the driver to release it.
    match: { label: M }
    action: hold-until-released

  - id: empty-m
    description: The model read between S1 and S2 gets a valid, empty list.
    match: { label: M }
    action: empty-list

  - id: fail-s2
    description: The second skill read gets a 503.
    match: { label: S2 }
    action: fail
    status: 503

  - id: reset-s2
    description: The second skill read gets a TCP reset.
    match: { label: S2 }
    action: reset

  - id: hold-s2
    description: The second skill read gets nothing, until the client gives up.
    match: { label: S2 }
    action: hold-until-timeout

  - id: gate-s2
    description: The second skill read waits for the driver to release it.
    match: { label: S2 }
    action: hold-until-released

  - id: empty-s2
    description: The second skill read gets a valid, empty list.
    match: { label: S2 }
    action: empty-list
