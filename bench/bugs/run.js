// Checks that `explore` finds reported bugs in real npm packages, and nothing in correct clients.
// It prints its results as Markdown. docs/real-bugs.md summarises them, and has the method.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { BUGS, CORRECT_CLIENTS } from './bugs.js';
import { explore, verdicts } from './faultline.js';
import { installClient } from '../../examples/install.js';
import { listen } from './mocks/http.js';

const clientUrl = (file) => new URL(`clients/${file}`, import.meta.url);

const { values: options } = parseArgs({
  options: {
    only: { type: 'string', default: '' },
    repeat: { type: 'string', default: '1' },
    jobs: { type: 'string', default: '4' },
    patience: { type: 'string', default: '8s' },
  },
});
const isChosen = ({ name }) => name.includes(options.only);
const bugs = BUGS.filter(isChosen);
const correctClients = CORRECT_CLIENTS.filter(isChosen);
const repeat = Number(options.repeat);

function refuse(message) {
  console.error(message);
  process.exit(2);
}
if (!Number.isInteger(repeat) || repeat < 1) refuse('--repeat takes a whole number above 0');
if (bugs.length + correctClients.length === 0) {
  const names = [...BUGS, ...CORRECT_CLIENTS].map(({ name }) => name);
  refuse(`--only ${options.only} is part of none of these names: ${names.join(', ')}`);
}

// The captures are kept, because a missed bug or a false finding is explained only there.
const captures = mkdtempSync(join(tmpdir(), 'faultline-bugs-'));
console.error(`Captures and reports go to ${captures}`);

/** Serves a subject's mock, and gives `use` the flags that point faultline at it. */
async function withMock({ name, mock }, use) {
  const server = await listen(mock);
  const { jobs, patience } = options;
  const flags = { upstream: server.url, captures: join(captures, name), jobs, patience };
  try {
    return await use(Object.entries(flags).flatMap(([flag, value]) => [`--${flag}`, value]));
  } finally {
    server.close();
  }
}

/** Explores the buggy version, and gives each finding the verdicts of its scenario on both. */
async function tryBug(bug) {
  const buggy = await installClient(clientUrl(bug.client), bug.buggy);
  const fixed = await installClient(clientUrl(bug.client), bug.fixed);
  const result = await withMock(bug, (flags) => explore(buggy, flags));
  if (result.findings.length === 0) return result;

  const files = [result.scenarios, result.relatedScenarios].filter(Boolean);
  const onBuggy = await withMock(bug, (flags) => verdicts(buggy, files, flags));
  const onFixed = await withMock(bug, (flags) => verdicts(fixed, files, flags));
  for (const [scenario, verdict] of onBuggy) {
    if (verdict === 'FAIL') continue;
    console.error(`${bug.name}: ${scenario} was found, but its scenario is ${verdict}`);
    process.exitCode = 1;
  }
  const withVerdicts = (each) => ({
    ...each,
    buggy: onBuggy.get(each.scenario),
    fixed: onFixed.get(each.scenario),
  });
  const findings = result.findings.map((finding) => ({
    ...withVerdicts(finding),
    related: finding.related.map(withVerdicts),
  }));
  return { ...result, findings };
}

const isFixed = ({ buggy, fixed }) => buggy === 'FAIL' && fixed === 'PASS';

/**
 * Picks the scenario whose fault is the report's, to show in the table. Its ID ends in the fault's
 * name. There may be none, because similar faults share one scenario if their trials are slow.
 */
function closestTo(fault, finding) {
  const isClosest = (each) => each.scenario.endsWith(`-${fault}`) && isFixed(each);
  return { ...finding, ...[finding, ...finding.related].find(isClosest) };
}

const printRow = (...cells) =>
  console.log(`| ${cells.map((cell) => String(cell).replaceAll('|', '\\|')).join(' | ')} |`);

function printHead(...titles) {
  console.log();
  printRow(...titles);
  printRow(...titles.map(() => '---'));
}

/** Gives "`got` 1.0.0, 1.0.1" for the package at fault. */
function versionsOf({ buggy: [buggy], fixed: [fixed] }) {
  const at = buggy.lastIndexOf('@');
  return `\`${buggy.slice(0, at)}\` ${buggy.slice(at + 1)}, ${fixed.slice(at + 1)}`;
}

const describe = ({ kind, description }) => `\`${kind}\`: ${description}`;

if (bugs.length > 0)
  printHead(
    'Report',
    'Buggy, fixed',
    'Its finding (FAIL, PASS)',
    'Other findings',
    'Trials',
    'Time',
  );
for (const bug of bugs) {
  const { findings, tried, seconds } = await tryBug(bug);
  const matches = findings.filter((finding) => finding.kind === bug.kind && isFixed(finding));
  const found =
    matches.find((it) => closestTo(bug.fault, it).scenario.endsWith(bug.fault)) ?? matches[0];
  const others = findings.filter((finding) => finding !== found);
  printRow(
    `[${bug.report.title}](${bug.report.url})`,
    versionsOf(bug),
    found ? describe(closestTo(bug.fault, found)) : '**Missed**',
    others.map((other) => `${describe(other)} (${other.buggy}, ${other.fixed})`).join('<br>') ||
      'None',
    tried,
    `${seconds} s`,
  );
  if (!found) process.exitCode = 1;
}

if (correctClients.length > 0)
  printHead('Correct client', 'Runs with no finding', 'Findings', 'Trials', 'Longest time');
for (const subject of correctClients) {
  const client = await installClient(clientUrl(subject.client), subject.packages);
  const runs = [];
  while (runs.length < repeat)
    runs.push(await withMock(subject, (flags) => explore(client, flags)));
  const findings = new Set(runs.flatMap((run) => run.findings.map(describe)));
  printRow(
    `\`${subject.name}\``,
    `${runs.filter((run) => run.findings.length === 0).length} of ${repeat}`,
    [...findings].join('<br>') || 'None',
    Math.min(...runs.map((run) => run.tried)),
    `${Math.max(...runs.map((run) => run.seconds))} s`,
  );
  if (findings.size > 0) process.exitCode = 1;
}
