// Decides what the report on a search says. It is all plain text, which each format escapes.
import { basename, resolve } from 'node:path';
import { readActivities, type ClientActivity } from '../../reports/client-activity.js';
import { activityDetails, commandDetails, type Detail } from '../../reports/details.js';
import { buildReport, type Report } from '../../reports/report.js';
import { caveats, totalsLine } from '../../reports/report-text.js';
import { describeChain } from '../chain.js';
import { groupIntoFindings } from '../grouping.js';
import type { Oracle } from '../oracles/oracle.js';
import { sentenceOf, type Violation } from '../violation.js';
import { gridsOf, type Grid } from './grid.js';
import type { Parts } from './parts.js';
import type { SavedConfirmation, SavedTrial } from './saved-search.js';
import { reportedTrial, type ReportedTrial } from './trials.js';

/** Another fault that gave a finding's symptom. It has a scenario if it was confirmed too. */
export interface OtherFault {
  when: string;
  cite?: string;
  scenario?: string;
  command?: string;
}

export interface ReportedFinding extends Pick<Oracle, 'severity' | 'meaning' | 'usualFix'> {
  /** From 1, for the worst. */
  number: number;
  kind: string;
  scenario: string;
  description: string;
  /** The attempt in which its scenario FAILed, and that attempt's lines. */
  attempt: string;
  cite: string;
  /** The name of the cited capture's folder, if the search has several. */
  folder?: string;
  client?: ClientActivity;
  otherFaults: OtherFault[];
  /** Reasons to doubt it. */
  caveats: string[];
  ifIntended?: string;
  command: string;
}

export interface SearchReport {
  headline: string;
  warnings: string[];
  findings: ReportedFinding[];
  trials: ReportedTrial[];
  grids: Grid[];
  notes: string[];
  /** The parts and captures that are missing. These are among the warnings too. */
  missing: string[];
  /** The ordinary report on the same captures. */
  evidence: Report;
}

type Reference = NonNullable<SavedTrial['attempt']>;
type Group = SavedConfirmation & { related: SavedConfirmation[] };

const isIn = (capture: string, { cite }: Reference): boolean => cite.startsWith(`${capture}:L`);

/** Returns the activity of each attempt, by its citation. */
async function activitiesOf(
  { captures }: Report,
  attempts: Reference[],
): Promise<Map<string | undefined, ClientActivity | undefined>> {
  const byCite = new Map<string | undefined, ClientActivity | undefined>();
  for (const { source } of captures) {
    const own = attempts.filter((attempt) => isIn(source.name, attempt));
    const activities = await readActivities(
      source,
      own.map(({ id }) => id),
    );
    for (const { id, cite } of own) byCite.set(cite, activities.get(id));
  }
  return byCite;
}

/** `search.json` has no hash, so a finding is checked against the verdict that its capture gives. */
function isBackedByCapture({ attempt, isReproduced }: Group, { captures }: Report): boolean {
  const capture = captures.find(({ source }) => isIn(source.name, attempt));
  for (const { id, verdict } of capture?.attempts() ?? [])
    if (id === attempt.id) return !isReproduced || verdict?.result === 'FAIL';
  return false;
}

function folderOf(attempt: Reference, { captures }: Report): string | undefined {
  const capture = captures.find(({ source }) => isIn(source.name, attempt));
  return capture && captures.length > 1 ? basename(resolve(capture.source.directory)) : undefined;
}

/** Equal for a violation in a trial and the same one in a finding. */
const identityOf = ({ oracle, chain }: Violation): string =>
  `${oracle.name} ${describeChain(chain)}`;

/** Confirmation may have dropped the leading faults of a trial, but never its last two. */
const placeOf = (violation: Violation): string =>
  identityOf({ ...violation, chain: violation.chain.slice(-2) });

function findingNumbers({ violations }: SavedTrial, groups: Group[]): number[] {
  const numberOf = (violation: Violation, keyOf: typeof identityOf): number =>
    1 +
    groups.findIndex((group) =>
      [group.violation, ...group.duplicates].some((it) => keyOf(it) === keyOf(violation)),
    );
  const numbers = violations.map((it) => numberOf(it, identityOf) || numberOf(it, placeOf));
  return [...new Set(numbers.filter((number) => number > 0))].sort((left, right) => left - right);
}

function otherFaultsOf(
  { violation, duplicates, related }: Group,
  trials: SavedTrial[],
): OtherFault[] {
  const whens = new Set(duplicates.map(({ chain }) => describeChain(chain)));
  whens.delete(describeChain(violation.chain));
  return [...whens].sort().map((when) => {
    const confirmed = related.find((each) => describeChain(each.violation.chain) === when);
    const { attempt } =
      confirmed ?? trials.find(({ chain }) => describeChain(chain) === when) ?? {};
    return {
      when,
      cite: attempt?.cite,
      scenario: confirmed?.scenario,
      command: confirmed?.command,
    };
  });
}

function headlineOf({ searches, missing }: Parts, findings: number, trials: SavedTrial[]): string {
  const skipped = trials.filter((trial) => trial.skipped).length;
  const tried = trials.length - skipped;
  const found = `${findings === 0 ? 'No' : findings} finding${findings === 1 ? '' : 's'}`;
  return [
    missing.length > 0 && 'Part of the search is missing.',
    searches.some(({ stoppedEarly }) => stoppedEarly) && 'The search stopped early.',
    `${tried === 0 ? 'Nothing was tested' : found}. Faults tried: ${tried}. Skipped: ${skipped}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export async function buildSearchReport(parts: Parts): Promise<SearchReport> {
  const { searches, missing, repeated } = parts;
  const evidence = await buildReport(parts.captures, () => []);
  const saved = searches.flatMap(({ trials }) => trials);
  const groups = groupIntoFindings(
    searches.flatMap(({ confirmed }) => confirmed),
    saved,
  );
  const attempts = [...groups, ...saved].flatMap(({ attempt }) => attempt ?? []);
  const activities = await activitiesOf(evidence, attempts);
  const findings = groups.map((group, index): ReportedFinding => {
    const { violation, attempt, scenario, command, caveat, isReproduced } = group;
    const { name: kind, severity, meaning } = violation.oracle;
    return {
      number: index + 1,
      kind,
      severity,
      scenario,
      description: sentenceOf(violation),
      meaning,
      usualFix: violation.usualFix,
      attempt: attempt.id,
      cite: attempt.cite,
      folder: folderOf(attempt, evidence),
      client: activities.get(attempt.cite),
      otherFaults: otherFaultsOf(group, saved),
      caveats: [
        caveat,
        !isReproduced && 'The client never recovered, so this could not be tried again.',
        !isBackedByCapture(group, evidence) && 'The captures in this report do not show it FAIL.',
      ].filter((text) => typeof text === 'string'),
      ifIntended: violation.ifIntended,
      command,
    };
  });
  const trials = saved.map((trial) =>
    reportedTrial(trial, findingNumbers(trial, groups), activities.get(trial.attempt?.cite)),
  );
  const captureWarnings = caveats(evidence).find(({ title }) => title === 'Warnings')?.items ?? [];
  const searchWarnings = new Set(searches.flatMap(({ warnings }) => warnings));
  const isAltered = evidence.headers.some(({ altered }) => altered);
  return {
    headline: isAltered ? totalsLine(evidence) : headlineOf(parts, findings.length, saved),
    warnings: [...missing, ...repeated, ...searchWarnings, ...captureWarnings],
    findings,
    trials,
    grids: gridsOf(
      trials,
      searches.flatMap(({ places }) => places),
    ),
    notes: [...new Set(searches.flatMap(({ notes }) => notes))],
    missing,
    evidence,
  };
}

/** Why a report with no finding would still not show that the client is correct, if that is so. */
export function whyIncomplete(
  { evidence, trials }: SearchReport,
  parts: Parts,
): string | undefined {
  const broken = evidence.headers.find(({ verified }) => verified !== 'whole');
  if (broken) return `${broken.file} is ${broken.verified}`;
  if (parts.searches.some(({ stoppedEarly }) => stoppedEarly)) return 'the search stopped early';
  if (trials.every(({ result }) => result === 'skipped')) return 'nothing was tested';
  return parts.missing[0] ?? parts.repeated[0];
}

/** What every format says about a finding, apart from its sentence and its citations. */
export function findingDetails(finding: ReportedFinding): Detail[] {
  const { caveats: doubts, folder, client, usualFix, ifIntended, command } = finding;
  return [
    ...(folder ? [{ title: "That capture's folder", text: folder }] : []),
    ...doubts.map((text) => ({ title: 'Caution', text })),
    ...activityDetails(client),
    { title: 'The usual fix', text: usualFix },
    ...(ifIntended ? [{ title: 'If it is no bug', text: ifIntended }] : []),
    ...commandDetails(command),
  ];
}

export const TO_JUDGE_EXPLANATION =
  'These are no findings. The fault looked like a valid reply, or the client may mean to do this. Only you can say whether it is right.';
