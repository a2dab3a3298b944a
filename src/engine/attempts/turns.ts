/**
 * The open turns of an agent, where a profile tracks them. A turn runs from a user's prompt to the
 * agent's final answer. Starting or ending an attempt closes the turn in its directory.
 */
export interface AgentTurns {
  /** The directory of each open turn. It may stop after two, which is enough to tell one from several. */
  openDirectories(): (string | undefined)[];
  /** Closes one directory's turn, or every turn. */
  close(directory: string | undefined): void;
}

/** The turns of all endpoints as one, since they share their attempts. Undefined if no profile tracks any. */
export function combineTurns(all: AgentTurns[]): AgentTurns | undefined {
  if (all.length === 0) return undefined;
  return {
    openDirectories: () => all.flatMap((turns) => turns.openDirectories()),
    close: (directory) => all.forEach((turns) => turns.close(directory)),
  };
}
