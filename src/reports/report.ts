/**
 * Builds the model that every report format is written from.
 *
 * `buildReport` reads each capture and judges its attempts again from their records
 * (judged-capture.ts), so a report does not trust the verdicts stored in the file. It then arranges
 * the attempts in a table with one row for each scenario and one column for each side. If R04 was
 * tried twice on the side `after`, both attempts fall in one cell, and one of them decides its
 * result.
 *
 * markdown.ts, html.ts, json.ts and junit.ts each write that model in one format, and share the
 * sentences in report-text.ts. The other commands that read a finished capture live here too:
 * verify.ts, publish.ts and har.ts.
 */
import { realpathSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { CaptureFile } from '../capture/reader.js';
import { ANY_SIDE, expectationOf, sidesOf, type RecordedScenario } from '../model/scenario.js';
import type { Verdict } from '../model/summary.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { readFailures, type Failure } from './failures.js';
import { differencesOf, type ScenarioDifference } from './scenario-differences.js';
import { JudgedCapture, type JudgedAttempt } from './judged-capture.js';

type Result = Verdict['result'];

/** Which result decides a cell, strongest first. A passing retry must not hide a FAIL. */
const precedence: Result[] = ['FAIL', 'PASS', 'N/A', 'INSUFFICIENT', 'PENDING'];

/** All the attempts of one scenario on one side. */
export interface Cell {
  result: Result;
  attempts: number;
  /** The attempt that gives the cell its result. */
  deciding: JudgedAttempt;
  /** The capture that holds the deciding attempt. */
  capture: JudgedCapture;
  /** Set unless the result is PASS or N/A. */
  failure?: Failure;
}

export interface Row {
  scenario: string;
  message?: string;
  cells: Map<string, Cell>;
  /** Sides for which the scenario says that it does not apply. */
  notApplicable: string[];
  /** Sides with an attempt that `publish` left out. */
  withheld: string[];
}

/** What a report states about one capture. The JSON report prints these fields by name. */
export interface Header {
  file: string;
  run: string | null;
  client: string | null;
  profile: string;
  upstreams?: JudgedCapture['facts']['upstreams'];
  /** Facts that the profile wants every capture to state, such as the version of the server. */
  about: { key: string; title: string; value: string | null }[];
  directories: string[];
  injection: { armed: boolean; fired: boolean } | null;
  replay: boolean;
  published: boolean;
  complete: boolean;
  altered: boolean;
  /** The result of `faultline verify`. */
  verified: JudgedCapture['state'];
  sha256: string | null;
  meta: Record<string, unknown>;
  lines: number;
  /** Keys of the facts that this capture should state and does not. */
  missing: string[];
  warnings: string[];
}

export interface Report {
  captures: JudgedCapture[];
  headers: Header[];
  sides: string[];
  rows: Row[];
  /**
   * The number of attempts with each verdict. Withheld attempts are counted apart, because their
   * verdicts cannot be checked.
   */
  totals: Record<Result, number> & { withheld?: number };
  differences: ScenarioDifference[];
  neverRun: { scenario: string; sides: string[] }[];
}

function headerOf(capture: JudgedCapture): Header {
  const { name, facts, vocabulary, directories, ended, lines, alteration, sha256 } = capture;
  const meta = (key: string): string | null => {
    const [, value] =
      Object.entries(facts.meta ?? {}).find(([each]) => each.toLowerCase() === key.toLowerCase()) ??
      [];
    return typeof value === 'string' && value !== '' ? value : null;
  };
  const stated = (vocabulary.about ?? []).map(({ key, title, learned }) => {
    const seen = learned ? facts[key] : undefined;
    const value = typeof seen === 'string' || typeof seen === 'number' ? String(seen) : meta(key);
    return { key, title, value };
  });
  // A released build has no commit, so `appRelease` stands in for `appCommit`. Captures that do not
  // say whether their build was released have only `appVersion`.
  const releaseFor = ({ key, title, value }: Header['about'][number]): Header['about'] => {
    if (value !== null || !key.endsWith('Commit')) return [];
    const version = key.replace(/Commit$/, 'Version');
    const found = meta(key.replace(/Commit$/, 'Release')) ?? meta(version);
    return found
      ? [{ key: version, title: title.replace(/commit$/i, 'version'), value: found }]
      : [];
  };
  const about = stated.flatMap((fact) => [fact, ...releaseFor(fact)]);
  const missing = [
    ...(facts.run ? [] : ['run']),
    ...stated
      .filter((it) => it.value === null && releaseFor(it).length === 0)
      .map(({ key }) => key),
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
    upstreams: facts.upstreams,
    about,
    client: meta('client'),
    directories: [...directories],
    injection: facts.injection ?? null,
    replay: facts.replay === true,
    published: facts.published === true,
    complete: ended,
    altered: alteration !== undefined,
    verified: capture.state,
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
  // Between equal verdicts, prefer an attempt on the real server to a replayed one.
  const replayRank = ({ verdict }: JudgedAttempt): number => (verdict?.replay ? 1 : 0);
  return order === 0 ? replayRank(attempt) <= replayRank(cell.deciding) : order < 0;
}

async function addFailures(capture: JudgedCapture, rows: Row[]): Promise<void> {
  const failed = rows
    .flatMap(({ cells }) => [...cells.values()])
    .filter((cell) => cell.capture === capture && !isGood(cell));
  const failures = await readFailures(
    capture,
    failed.map(({ deciding }) => deciding),
  );
  for (const [index, cell] of failed.entries()) cell.failure = failures[index];
}

/** Reads each file once. If two have the same name, citations add the folder or the whole path. */
async function judgeCaptures(files: CaptureFile[]): Promise<JudgedCapture[]> {
  const distinct = [...new Map(files.map((each) => [realpathSync(each.file), each])).values()];
  const captures: JudgedCapture[] = [];
  for (const source of distinct) {
    const { name, directory, file } = source;
    const sameName = distinct.filter((other) => other !== source && other.name === name);
    const folder = basename(resolve(directory));
    const sharesFolderName = sameName.some(
      (other) => basename(resolve(other.directory)) === folder,
    );
    const citedName = sameName.length === 0 ? name : sharesFolderName ? file : `${folder}/${name}`;
    captures.push(await new JudgedCapture(source, citedName).read());
  }
  return captures;
}

/**
 * The known scenarios that a reader would expect to have run: those in the same suite as any
 * recorded one. Scenarios with no suite count as one suite, which is also expected if nothing ran.
 */
function expectedScenarios(
  known: RecordedScenario[],
  recorded: RecordedScenario[],
): RecordedScenario[] {
  const startedSuites = new Set(
    recorded.length > 0 ? recorded.map(({ suite }) => suite) : [undefined],
  );
  return known.filter(({ suite }) => startedSuites.has(suite));
}

/**
 * `scenariosFor` gives the scenarios loaded for a profile, so that the report can list those never
 * run.
 */
export async function buildReport(
  files: CaptureFile[],
  scenariosFor: (vocabulary: Vocabulary) => RecordedScenario[] | Promise<RecordedScenario[]>,
): Promise<Report> {
  const captures = await judgeCaptures(files);
  const recorded = captures.flatMap(({ scenarios }) => [...scenarios.values()]);
  const profiles = new Map(captures.map(({ vocabulary }) => [vocabulary.name, vocabulary]));
  const loaded = new Map<string, RecordedScenario[]>();
  for (const [name, vocabulary] of profiles) loaded.set(name, await scenariosFor(vocabulary));
  const differences = captures.flatMap((each) =>
    differencesOf(each, loaded.get(each.vocabulary.name) ?? []),
  );
  const known = expectedScenarios([...loaded.values()].flat(), recorded);
  const scenarios = new Map([...known, ...recorded].map((scenario) => [scenario.id, scenario]));
  const totals: Report['totals'] = { PASS: 0, FAIL: 0, INSUFFICIENT: 0, PENDING: 0, 'N/A': 0 };
  const cells = new Map([...scenarios.keys()].map((id) => [id, new Map<string, Cell>()]));
  const withheldSides = new Map<string, Set<string>>();

  for (const capture of captures) {
    for (const attempt of capture.attempts()) {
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
        cell && !outranks(attempt, result, cell) ? cell : { result, deciding: attempt, capture };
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
    // A scenario for the side `any` is covered once some side has run it.
    const named = (scenario ? sidesOf(scenario) : []).filter(
      (side) => side !== ANY_SIDE || row.size + withheld.length === 0,
    );
    const notApplicable = named.filter((side) => scenario && !expectationOf(scenario, side));
    const absent = named.filter(
      (side) => !row.has(side) && !notApplicable.includes(side) && !withheld.includes(side),
    );
    if (absent.length > 0) neverRun.push({ scenario: id, sides: absent });
    if (row.size === 0) continue;
    rows.push({ scenario: id, message: scenario?.message, cells: row, notApplicable, withheld });
    for (const side of [...named, ...row.keys()]) sides.add(side);
  }
  for (const capture of captures) await addFailures(capture, rows);
  return {
    captures,
    headers: captures.map(headerOf),
    sides: [...sides],
    rows,
    totals,
    differences,
    neverRun,
  };
}
