import { formatDuration } from '../model/duration.js';
import { INJECTED, NATIVE, REPLAYED } from '../model/records.js';
import type { JudgedAttempt } from './reading.js';
import type { Header, Report } from './report.js';

// The sentences of a report, as plain text. Each format escapes them in its own way.

const MOST_DIRECTORIES = 3;
const factNames: Record<string, string> = {
  t3Commit: 'T3 commit',
  opencodeVersion: 'OpenCode version',
  run: 'run ID',
};

export function totalsLine({ totals }: Report): string {
  const counts = Object.entries(totals).filter(([, count]) => count > 0);
  if (counts.length === 0) return 'No attempt has a scenario, so there is no verdict.';
  return `Attempts by verdict: ${counts.map(([result, count]) => `${count} ${result}`).join(', ')}.`;
}

export function headerFacts(header: Header): [name: string, value: string][] {
  const { directories, injection } = header;
  const more = directories.length - MOST_DIRECTORIES;
  const shown =
    directories.slice(0, MOST_DIRECTORIES).join(', ') + (more > 0 ? `, and ${more} more` : '');
  const armed = injection?.armed ? 'armed, never fired' : 'off';
  return [
    ['Client', header.client ?? 'not stated'],
    ['T3 commit', header.t3Commit ?? 'missing'],
    ['OpenCode version', header.opencodeVersion ?? 'missing'],
    ['Model', header.model ?? 'missing'],
    ['Directory', shown || 'missing'],
    ['Run ID', header.run ?? 'missing'],
    ['Injection', injection?.fired ? 'on' : armed],
    ['Lines', `${header.lines}${header.published ? ', published copy' : ''}`],
  ];
}

export function originText(
  { withheld, injected, rules, verdict, sequence }: JudgedAttempt,
  replay: boolean,
): string {
  if (withheld) return 'withheld';
  const tags = [
    (replay || verdict?.replay) && REPLAYED,
    injected && `${INJECTED} (${rules.fired.join(', ')})`,
  ].filter((tag) => typeof tag === 'string');
  const origin = tags.join(', ') || (sequence.length > 0 ? NATIVE : 'no steps');
  return rules.unused.length > 0 ? `${origin}; unused: ${rules.unused.join(', ')}` : origin;
}

export function timingText({ modelReadMs, resolutionMs }: JudgedAttempt): string {
  return [
    modelReadMs !== null && `M took ${formatDuration(modelReadMs)}`,
    resolutionMs !== null && `S1 to P ${formatDuration(resolutionMs)}`,
  ]
    .filter(Boolean)
    .join('; ');
}

export function remarks({ verdict, latePrompts, open }: JudgedAttempt): string[] {
  return [
    ...(verdict?.reasons ?? []),
    ...(open ? ['the attempt never ended'] : []),
    ...latePrompts.map(
      (line) => `late prompt: one arrived just after the attempt ended (L${line})`,
    ),
  ];
}

/** What a reader must know before trusting the table. Empty sections are left out. */
export function caveats({
  headers,
  rows,
  neverRun,
  readings,
}: Report): { title: string; items: string[] }[] {
  const late: string[] = [];
  for (const reading of readings) {
    for (const { id, latePrompts } of reading.attempts()) {
      if (latePrompts.length === 0 || late.length >= 100) continue;
      late.push(
        `${id}: a late prompt arrived just after the attempt ended (${reading.name}:L${latePrompts[0]})`,
      );
    }
  }
  const warnings = headers.flatMap(({ file, warnings, missing }) => [
    ...warnings.map((warning) => `${file} is ${warning}`),
    ...(missing.length > 0
      ? [`${file} is missing: ${missing.map((key) => factNames[key] ?? key).join(', ')}`]
      : []),
  ]);
  const owed = rows.flatMap(({ scenario, cells }) =>
    [...cells].flatMap(([side, { deciding }]) =>
      deciding.owed.map((name) => `${scenario} ${side}: ${name}`),
    ),
  );
  const unrun = neverRun.map(({ scenario, sides }) => `${scenario} (${sides.join(', ')})`);
  return [
    { title: 'Warnings', items: [...warnings, ...late] },
    { title: 'Evidence still owed', items: owed },
    { title: 'Never run', items: unrun.length > 0 ? [unrun.join(', ')] : [] },
  ].filter(({ items }) => items.length > 0);
}
