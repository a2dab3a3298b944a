import { formatDuration } from '../model/duration.js';
import { INJECTED, nativeOrigin, REPLAYED } from '../model/records.js';
import type { Vocabulary } from '../model/vocabulary.js';
import type { JudgedAttempt } from './reading.js';
import type { Header, Report } from './report.js';

// The sentences of a report, as plain text. Each format escapes them in its own way.

const MOST_DIRECTORIES = 3;

function factName(key: string, about: Header['about']): string {
  const { title = key } = about.find((each) => each.key === key) ?? {};
  return key === 'run' ? 'run ID' : title.toLowerCase() === key ? key : title;
}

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
    ...header.about.map(({ title, value }): [string, string] => [title, value ?? 'missing']),
    ['Directory', shown || (header.missing.includes('directory') ? 'missing' : 'none')],
    ['Run ID', header.run ?? 'missing'],
    ['Injection', injection?.fired ? 'on' : armed],
    ['Lines', `${header.lines}${header.published ? ', published copy' : ''}`],
  ];
}

export function originText(
  { withheld, injected, rules, verdict, sequence }: JudgedAttempt,
  vocabulary: Vocabulary,
  replay: boolean,
): string {
  if (withheld) return 'withheld';
  const tags = [
    (replay || verdict?.replay) && REPLAYED,
    injected && `${INJECTED} (${rules.fired.join(', ')})`,
  ].filter((tag) => typeof tag === 'string');
  const origin = tags.join(', ') || (sequence.length > 0 ? nativeOrigin(vocabulary) : 'no steps');
  return rules.unused.length > 0 ? `${origin}; unused: ${rules.unused.join(', ')}` : origin;
}

export function timingText(
  { timedMs, resolutionMs }: JudgedAttempt,
  { timed, resolution }: Vocabulary,
): string {
  return [
    timedMs !== null && `${timed?.label} took ${formatDuration(timedMs)}`,
    resolutionMs !== null &&
      `${resolution?.from} to ${resolution?.to} ${formatDuration(resolutionMs)}`,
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
  const warnings = headers.flatMap(({ file, warnings, missing, about }) => [
    ...warnings.map((warning) => `${file} is ${warning}`),
    ...(missing.length > 0
      ? [`${file} is missing: ${missing.map((key) => factName(key, about)).join(', ')}`]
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
