import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { htmlReport } from '../audit/html.js';
import { markdownReport } from '../audit/markdown.js';
import { buildReport } from '../audit/report.js';
import { totalsLine } from '../audit/wording.js';
import type { RecordedScenario } from '../model/scenario.js';
import type { Summary } from '../model/summary.js';
import { openCapture } from '../profiles/index.js';
import { TestBed } from '../programs/bed.js';
import { cachedOpenCode } from '../programs/opencode-binary.js';
import { MODEL } from '../programs/opencode-server.js';
import { start, type Faultline } from '../service/start.js';
import { Driver, setupOf } from './driver.js';
import { ClientAfter, ClientBefore, type Thread } from './stand-in-client.js';

/** Rows start in turn, slowest first, so that the times in the report are not those of a stampede. */
const STAGGER_MS = 200;

export interface DemoOptions {
  opencode?: string | undefined;
  captures: string;
  say: (text: string) => void;
  signal: AbortSignal;
}

interface Side {
  proxy: Faultline;
  client: ClientBefore;
  driver: Driver;
}

async function openSide(bed: TestBed, name: 'before' | 'after', captures: string): Promise<Side> {
  const proxy = await start({
    upstream: bed.opencode.url,
    listen: 0,
    control: 0,
    captures,
    name,
    bodies: 'full',
    meta: { client: `faultline's stand-in for T3 (${name}), not T3 itself`, model: MODEL },
  });
  const client = new (name === 'before' ? ClientBefore : ClientAfter)(
    proxy.proxy,
    bed.opencode.headers,
  );
  return { proxy, client, driver: new Driver(bed, proxy.client, client, name) };
}

async function runScenarios(
  sides: Side[],
  scenarios: RecordedScenario[],
  say: DemoOptions['say'],
): Promise<void> {
  const show = ({ id, verdict, notation }: Summary): void =>
    say(`  ${id.padEnd(30)} ${(verdict?.result ?? '').padEnd(13)} ${notation}`.trimEnd());
  const waitsForTimeout = ({ expect }: RecordedScenario): number =>
    Number(JSON.stringify(expect).includes('"timeout"'));
  const warm = scenarios
    .filter((scenario) => !setupOf(scenario).opencode)
    .sort((left, right) => waitsForTimeout(right) - waitsForTimeout(left));
  const cold = scenarios.filter((scenario) => setupOf(scenario).opencode);
  const projects = new Map<RecordedScenario, string | undefined>();

  say(`Running ${warm.length} scenarios side by side, each in its own directory`);
  for (const { client, driver } of sides) {
    await client.api.server.info();
    await client.events.open();
    // One scan at a time: many at once could starve a read into a native timeout.
    const threads: (Thread | undefined)[] = [];
    for (const scenario of warm) {
      const thread = await driver.prepare(scenario, projects.get(scenario));
      projects.set(scenario, thread?.directory);
      threads.push(thread);
    }
    const runs: Promise<Summary>[] = [];
    for (const [at, scenario] of warm.entries()) {
      const run = driver.run(scenario, threads[at], show);
      runs.push(run);
      await Promise.race([run, sleep(STAGGER_MS)]);
    }
    await Promise.all(runs);
    await client.events.close();
  }

  say(`Running ${cold.length} scenarios alone, restarting OpenCode until S1 is what each needs`);
  for (const { client, driver } of sides) {
    await client.events.open();
    for (const scenario of cold) await driver.run(scenario, await driver.prepare(scenario), show);
    await client.events.close();
  }
}

async function writeReports(
  captures: string[],
  scenarios: RecordedScenario[],
  say: DemoOptions['say'],
): Promise<boolean> {
  const report = await buildReport(captures.map(openCapture), () => scenarios);
  const folder = captures.at(-1) ?? '.';
  const [markdown, html] = [join(folder, 'report.md'), join(folder, 'report.html')];
  await pipeline(markdownReport(report), createWriteStream(markdown));
  await pipeline(htmlReport(report), createWriteStream(html));
  const cells = report.rows.flatMap((row) => [...row.cells.values()]);
  const good = cells.filter(({ result }) => result === 'PASS' || result === 'N/A').length;
  say(`\n${good} of ${cells.length} cells are PASS or N/A. ${totalsLine(report)}`);
  say("The client was faultline's stand-in for T3, not T3 itself.");
  say(
    ['Captures', ...captures, 'Report', markdown, html]
      .map((line) => (line.includes('/') ? `  ${line}` : line))
      .join('\n'),
  );
  return good === cells.length && report.neverRun.length === 0;
}

/** Runs every shipped scenario on both sides. True if all of them pass. */
export async function runDemo({ opencode, captures, say, signal }: DemoOptions): Promise<boolean> {
  const aborted = once(signal, 'abort');
  const sides: Side[] = [];
  let scenarios: RecordedScenario[] = [];
  let bed: TestBed | undefined;
  try {
    // A bare name is looked up on the PATH; a path is relative to here, not to the throwaway home.
    const given = opencode && /[/\\]/.test(opencode) ? resolve(opencode) : opencode;
    bed = await TestBed.create(given ?? (await cachedOpenCode(say, signal)));
    say('Starting OpenCode in a throwaway home, with a stand-in model');
    await Promise.race([bed.opencode.start(), aborted]);
    signal.throwIfAborted();
    for (const name of ['before', 'after'] as const)
      sides.push(await openSide(bed, name, captures));
    scenarios = ((await sides[0]?.proxy.client.scenarios()) ?? []).filter(({ suite }) => !suite);
    const failures = sides.map(({ proxy }) => proxy.closed);
    await Promise.race([
      runScenarios(sides, scenarios, (text) => signal.aborted || say(text)),
      aborted,
      ...failures,
    ]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await Promise.allSettled(
      sides.flatMap(({ client, proxy }) => [client.events.close(), proxy.close()]),
    );
    await bed?.close();
  }
  if (!signal.aborted)
    return writeReports(
      sides.map(({ proxy }) => proxy.capture),
      scenarios,
      say,
    );
  say('Stopped. OpenCode and its throwaway home are gone.');
  return false;
}
