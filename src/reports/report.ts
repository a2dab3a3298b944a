import { realpathSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { CaptureFile } from '../capture/reader.js';
import { ANY_SIDE, expectationOf, sidesOf, type RecordedScenario } from '../model/scenario.js';
import type { Verdict } from '../model/summary.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { differencesOf, type Difference } from './differences.js';
import { Reading, type JudgedAttempt } from './reading.js';

type Result = Verdict['result'];

/** A retry hides nothing: one FAIL outranks any number of passes. */
const precedence: Result[] = ['FAIL', 'PASS', 'N/A', 'INSUFFICIENT', 'PENDING'];

export interface Cell {
  result: Result;
  attempts: number;
  /** The attempt that gives the cell its result. */
  deciding: JudgedAttempt;
  reading: Reading;
}

export interface Row {
  scenario: string;
  message?: string;
  cells: Map<string, Cell>;
  ruledOut: string[];
  /** Sides with an attempt that `publish` left out. */
  withheld: string[];
}

export interface Header {
  file: string;
  run: string | null;
  client: string | null;
  profile: string;
  /** What the profile wants stated about a capture. */
  about: { key: string; title: string; value: string | null }[];
  directories: string[];
  injection: { armed: boolean; fired: boolean } | null;
  replay: boolean;
  published: boolean;
  complete: boolean;
  altered: boolean;
  /** What `verify` makes of it. */
  verified: Reading['state'];
  sha256: string | null;
  meta: Record<string, unknown>;
  lines: number;
  /** The facts that an auditor needs and this capture lacks. */
  missing: string[];
  warnings: string[];
}

export interface Report {
  readings: Reading[];
  headers: Header[];
  sides: string[];
  rows: Row[];
  /** Attempts, by verdict. A withheld one cannot be judged, so its claim counts for nothing. */
  totals: Record<Result, number> & { withheld?: number };
  differences: Difference[];
  neverRun: { scenario: string; sides: string[] }[];
}

function headerOf(reading: Reading): Header {
  const { name, facts, vocabulary, directories, ended, lines, alteration, sha256 } = reading;
  const meta = (key: string): string | null => {
    const [, value] =
      Object.entries(facts.meta ?? {}).find(([each]) => each.toLowerCase() === key.toLowerCase()) ??
      [];
    return typeof value === 'string' && value !== '' ? value : null;
  };
  const about = (vocabulary.about ?? []).map(({ key, title, learned }) => {
    const seen = learned ? facts[key] : undefined;
    const value = typeof seen === 'string' || typeof seen === 'number' ? String(seen) : meta(key);
    return { key, title, value };
  });
  const missing = [
    ...(facts.run ? [] : ['run']),
    ...about.flatMap(({ key, value }) => (value === null ? key : [])),
    ...(vocabulary.needsDirectory && directories.size === 0 ? ['directory'] : []),
  ];
  const warnings = [
    !ended && `incomplete: cut short after line ${lines}, with no run.end`,
    alteration && `altered, and faultline verify says: ${alteration}`,
    ended && !sha256 && 'unchecked: no finished manifest of its run lies beside it',
    facts.replay && 'HARNESS / replay: served from a recording, so none of it is native evidence',
  ];
  return {
    file: name,
    run: facts.run ?? null,
    profile: vocabulary.name,
    about,
    client: meta('client'),
    directories: [...directories],
    injection: facts.injection ?? null,
    replay: facts.replay === true,
    published: facts.published === true,
    complete: ended,
    altered: alteration !== undefined,
    verified: reading.state,
    sha256,
    meta: facts.meta ?? {},
    lines,
    missing,
    warnings: warnings.filter((warning) => typeof warning === 'string'),
  };
}

export function cellsOf({ rows }: Report): (Cell & { scenario: string; side: string })[] {
  return rows.flatMap(({ scenario, cells }) =>
    [...cells].map(([side, cell]) => ({ ...cell, scenario, side })),
  );
}

export function isGood({ result }: Cell): boolean {
  return result === 'PASS' || result === 'N/A';
}

function outranks(attempt: JudgedAttempt, result: Result, cell: Cell): boolean {
  const order = precedence.indexOf(result) - precedence.indexOf(cell.result);
  // Of two equal verdicts, native evidence is the better one to cite.
  const weakness = ({ verdict }: JudgedAttempt): number => Number(!!verdict?.replay);
  return order === 0 ? weakness(attempt) <= weakness(cell.deciding) : order < 0;
}

async function readAll(files: CaptureFile[]): Promise<Reading[]> {
  const captures = [...new Map(files.map((each) => [realpathSync(each.file), each])).values()];
  const readings: Reading[] = [];
  for (const capture of captures) {
    const { name, directory, file } = capture;
    const namesakes = captures.filter((other) => other !== capture && other.name === name);
    const folder = basename(resolve(directory));
    const sharesFolderName = namesakes.some(
      (other) => basename(resolve(other.directory)) === folder,
    );
    const cited = namesakes.length === 0 ? name : sharesFolderName ? file : `${folder}/${name}`;
    readings.push(await new Reading(capture, cited).read());
  }
  return readings;
}

/** A suite is owed once any of it has run. Scenarios in none are owed unless only suites were run. */
function owedScenarios(
  known: RecordedScenario[],
  recorded: RecordedScenario[],
): RecordedScenario[] {
  const begun = new Set(recorded.length > 0 ? recorded.map(({ suite }) => suite) : [undefined]);
  return known.filter(({ suite }) => begun.has(suite));
}

/** `knownTo` gives the scenarios that ought to have been run under a capture's profile. */
export async function buildReport(
  captures: CaptureFile[],
  knownTo: (vocabulary: Vocabulary) => RecordedScenario[] | Promise<RecordedScenario[]>,
): Promise<Report> {
  const readings = await readAll(captures);
  const recorded = readings.flatMap(({ scenarios }) => [...scenarios.values()]);
  const profiles = new Map(readings.map(({ vocabulary }) => [vocabulary.name, vocabulary]));
  const loaded = new Map<string, RecordedScenario[]>();
  for (const [name, vocabulary] of profiles) loaded.set(name, await knownTo(vocabulary));
  const differences = readings.flatMap((each) =>
    differencesOf(each, loaded.get(each.vocabulary.name) ?? []),
  );
  const known = owedScenarios([...loaded.values()].flat(), recorded);
  const scenarios = new Map([...known, ...recorded].map((scenario) => [scenario.id, scenario]));
  const totals: Report['totals'] = { PASS: 0, FAIL: 0, INSUFFICIENT: 0, PENDING: 0, 'N/A': 0 };
  const cells = new Map([...scenarios.keys()].map((id) => [id, new Map<string, Cell>()]));
  const withheldSides = new Map<string, Set<string>>();

  for (const reading of readings) {
    for (const attempt of reading.attempts()) {
      const { scenario, side = '', verdict } = attempt;
      if (scenario === undefined || !verdict) continue;
      if (attempt.withheld) {
        totals.withheld = (totals.withheld ?? 0) + 1;
        withheldSides.set(scenario, (withheldSides.get(scenario) ?? new Set<string>()).add(side));
        continue;
      }
      const { result } = verdict;
      const row = cells.get(scenario) ?? new Map<string, Cell>();
      const cell = row.get(side);
      const best =
        cell && !outranks(attempt, result, cell) ? cell : { result, deciding: attempt, reading };
      cells.set(scenario, row.set(side, { ...best, attempts: (cell?.attempts ?? 0) + 1 }));
      totals[result]++;
    }
  }

  const rows: Row[] = [];
  const neverRun: Report['neverRun'] = [];
  const sides = new Set<string>();
  for (const [id, row] of cells) {
    const scenario = scenarios.get(id);
    const withheld = [...(withheldSides.get(id) ?? [])];
    // Any side that was run stands for `any`.
    const named = (scenario ? sidesOf(scenario) : []).filter(
      (side) => side !== ANY_SIDE || row.size + withheld.length === 0,
    );
    const ruledOut = named.filter((side) => scenario && !expectationOf(scenario, side));
    const absent = named.filter(
      (side) => !row.has(side) && !ruledOut.includes(side) && !withheld.includes(side),
    );
    if (absent.length > 0) neverRun.push({ scenario: id, sides: absent });
    if (row.size === 0) continue;
    rows.push({ scenario: id, message: scenario?.message, cells: row, ruledOut, withheld });
    for (const side of [...named, ...row.keys()]) sides.add(side);
  }
  return {
    readings,
    headers: readings.map(headerOf),
    sides: [...sides],
    rows,
    totals,
    differences,
    neverRun,
  };
}
