// The sentences that the report formats share, as plain text. Each format escapes them itself.
import { showValue } from '../verdicts/compare-facts.js';
import { formatDuration } from '../model/duration.js';
import { INJECTED, nativeOrigin, REPLAYED } from '../model/records.js';
import { clip } from '../model/text.js';
import type { Vocabulary } from '../model/vocabulary.js';
import type { JudgedAttempt } from './judged-capture.js';
import type { Header, Report } from './report.js';
import type { EvidenceItem } from './evidence-index.js';

const MAX_DIRECTORIES = 3;
const MAX_TESTED_LENGTH = 1000;

function factName(key: string, about: Header['about']): string {
  const { title = key } = about.find((each) => each.key === key) ?? {};
  return key === 'run' ? 'run ID' : title.toLowerCase() === key ? key : title;
}

/**
 * A report's headline. It omits the totals if a capture was altered, since people could quote them
 * without the warning.
 */
export function totalsLine({ totals, headers, differences }: Report): string {
  const altered = headers.filter((header) => header.altered).map(({ file }) => file);
  if (altered.length > 0)
    return `ALTERED: ${altered.join(', ')} was altered after it was recorded, so no verdict here is evidence.`;
  const caution =
    differences.length > 0
      ? ' A scenario differs from the loaded one of its ID: see the warnings.'
      : '';
  const counts = Object.entries(totals).filter(([, count]) => count > 0);
  if (counts.length === 0) return 'No attempt has a scenario, so there is no verdict.';
  return `Attempts by verdict: ${counts.map(([result, count]) => `${count} ${result}`).join(', ')}.${caution}`;
}

/**
 * Names the client and the versions that the captures state, or is empty if they state none. Where
 * they differ, each value has the first capture that states it.
 */
export function testedLine({ headers }: Report): string {
  const filesByTitle = new Map<string, Map<string, string>>();
  for (const { file, client, about } of headers) {
    for (const { title, value } of [{ title: 'Client', value: client }, ...about]) {
      const files = filesByTitle.get(title) ?? new Map<string, string>();
      if (value !== null && !files.has(value)) filesByTitle.set(title, files.set(value, file));
    }
  }
  const text = [...filesByTitle]
    .map(([title, files]) => {
      const values = [...files].map(([value, file]) =>
        files.size > 1 ? `${value} (${file})` : value,
      );
      return `${title}: ${values.join(', ')}.`;
    })
    .join(' ');
  return clip(text, MAX_TESTED_LENGTH);
}

const verifiedText = { whole: 'yes: whole', incomplete: 'no: incomplete', altered: 'NO: altered' };

/** The `--meta` values that the header does not already show under another title. */
function otherMeta({ meta, about, client }: Header): [string, string][] {
  const shown = [...about, { key: 'client', value: client }];
  return Object.entries(meta)
    .map(([key, value]): [string, string] => [
      key,
      typeof value === 'string' ? value : JSON.stringify(value),
    ])
    .filter(
      ([key, value]) =>
        !shown.some((it) => it.key.toLowerCase() === key.toLowerCase() && it.value === value),
    )
    .map(([key, value]) => [`--meta ${key}`, value]);
}

export function headerFacts(header: Header): [name: string, value: string][] {
  const { directories, injection } = header;
  const more = directories.length - MAX_DIRECTORIES;
  const shown =
    directories.slice(0, MAX_DIRECTORIES).join(', ') + (more > 0 ? `, and ${more} more` : '');
  const armed = injection?.armed ? 'armed, never fired' : 'off';
  return [
    ['Verified', verifiedText[header.verified]],
    ['SHA-256', header.sha256 ?? 'none'],
    ['Client', header.client ?? 'not stated'],
    ...(header.upstreams ?? []).map(({ name, url, profile }): [string, string] => [
      `Upstream ${name}`,
      `${url} (${profile})`,
    ]),
    ...header.about
      .filter(({ key, value }) => value !== null || header.missing.includes(key))
      .map(({ title, value }): [string, string] => [title, value ?? 'missing']),
    ...otherMeta(header),
    ['Directory', shown || (header.missing.includes('directory') ? 'missing' : 'none')],
    ['Run ID', header.run ?? 'missing'],
    ['Injection', injection?.fired ? 'on' : armed],
    ['Lines', `${header.lines}${header.published ? ', published copy' : ''}`],
  ];
}

/** Whether the attempt's traffic was native, injected or replayed, and which rules went unused. */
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

/** What the client reported to its user, such as `outcome completed "Paid"`. */
export function outcomeText({ outcome }: JudgedAttempt): string | undefined {
  return outcome && `outcome ${outcome.status} ${showValue(outcome.text)}`;
}

/** The reasons for an attempt's verdict, and anything else that a reader should know about it. */
export function remarks({ verdict, latePrompts, open, withheld }: JudgedAttempt): string[] {
  return [
    ...(withheld && verdict
      ? [`its publisher claims ${verdict.result}, which cannot be checked`]
      : []),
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
  differences,
  captures,
}: Report): { title: string; items: string[] }[] {
  const late: string[] = [];
  for (const capture of captures) {
    for (const { id, latePrompts } of capture.attempts()) {
      if (latePrompts.length === 0 || late.length >= 100) continue;
      late.push(
        `${id}: a late prompt arrived just after the attempt ended (${capture.name}:L${latePrompts[0]})`,
      );
    }
  }
  const warnings = headers.flatMap(({ file, warnings, missing, about }) => [
    ...warnings.map((warning) => `${file} is ${warning}`),
    ...(missing.length > 0
      ? [`${file} is missing: ${missing.map((key) => factName(key, about)).join(', ')}`]
      : []),
  ]);
  const differing = differences.map(
    ({ scenario, fields, cite }) =>
      `${scenario} differs from the loaded scenario of that ID, in ${fields.join(', ')}; it is judged as recorded (${cite})`,
  );
  const owed = rows.flatMap(({ scenario, cells }) =>
    [...cells].flatMap(([side, { deciding }]) =>
      deciding.owed.map((name) => `${scenario} ${side}: ${name}`),
    ),
  );
  const describeItem = ({ name, line, file }: EvidenceItem, capture: string): string =>
    `${name}, from ${file ? `the file ${file.path}` : 'a note'} (${capture}:L${line})`;
  const supplied = [
    ...rows.flatMap(({ scenario, cells }) =>
      [...cells].flatMap(([side, { deciding, capture }]) =>
        deciding.evidence.map((each) => `${scenario} ${side}: ${describeItem(each, capture.name)}`),
      ),
    ),
    ...captures.flatMap(({ evidence, name }) =>
      evidence.runFiles.map((each) => `The whole run: ${describeItem(each, name)}`),
    ),
  ];
  const neverRunItems = neverRun.map(({ scenario, sides }) => `${scenario} (${sides.join(', ')})`);
  return [
    { title: 'Warnings', items: [...warnings, ...differing, ...late] },
    { title: 'Evidence still owed', items: owed },
    { title: 'Evidence supplied', items: supplied },
    { title: 'Never run', items: neverRunItems.length > 0 ? [neverRunItems.join(', ')] : [] },
  ].filter(({ items }) => items.length > 0);
}
