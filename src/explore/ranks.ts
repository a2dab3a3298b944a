/** The order in which the search's work starts. Lower numbers go first. */
export const RANK = {
  /** A finding is shown as soon as possible. */
  confirmation: 0,
  healthCheck: 1,
  /** With several jobs, the long waits start early and the quick trials run beside them. */
  hangingTrial: 2,
  trial: 3,
  /** A trial that another trial's fault held up is repeated late, when that fault is probably over. */
  blockedTrial: 4,
  /** It leaves the other jobs idle, so it waits until they have nothing else to do. */
  alone: 5,
} as const;
