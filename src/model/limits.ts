const KiB = 1024;
const MiB = 1024 * KiB;

/** Every bound in one place. A test keeps docs/limits.md in step. */
export const limits = {
  bodyBytes: 32 * MiB,
  largeBodyBytes: 256 * KiB,
  messageBytes: 16 * MiB,
  headerBytes: 1 * MiB,
  jsonDepth: 200,
  queuedBytes: 4 * MiB,
  queuedMessages: 10_000,
  searchedBodyBytes: 8 * KiB,
  yamlBodyBytes: 64 * KiB,
  factBytes: 64 * KiB,
  controlBodyBytes: 1 * MiB,
  fileBytes: 8 * MiB,
  files: 10_000,
  ruleFileBytes: 1 * MiB,
  yamlAliases: 1_000,
  documentValues: 200_000,
  globLength: 512,
  globbedPathLength: 16_384,
  definedRules: 10_000,
  openAttempts: 1_000,
  attemptEntries: 10_000,
  finishedAttemptBytes: 2 * MiB,
  stepNames: 2_000,
  sessions: 10_000,
  directories: 2_000,
  secrets: 1_000,
  secretLength: 16_384,
  outcomeCharacters: 65_536,
  outputCharacters: 4_194_304,
  captureLineBytes: 256 * MiB,
  timelineRecords: 200_000,
  markdownCharacters: 65_536,
  harMessages: 50_000,
  replayBytes: 512 * MiB,
} as const;

export function formatBytes(bytes: number): string {
  return bytes >= MiB ? `${bytes / MiB} MiB` : `${bytes / KiB} KiB`;
}
