// Runs `explore` and `run` on the clients whose bugs are planted: planted-client.js, which is a
// driver, and planted-command.js, which is a command.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cli, recordsOf, root, scratch } from './proxy.js';
import { httpUpstream, sendJson } from './servers.js';

/** Runs the command line, and adds its JSON line and its Markdown report to the result. */
export async function faultline(...args) {
  const result = await cli(args, { cwd: scratch() });
  const said = result.stdout ? JSON.parse(result.stdout) : {};
  return { ...result, ...said, markdown: said.report && readFileSync(said.report, 'utf8') };
}

const verdictsOf = ({ captures }) =>
  recordsOf(captures[0], 'attempt.end').map(({ summary }) => summary.verdict.result);

function service(request, response) {
  if (request.url === '/items') return sendJson(response, ['pen', 'ink', 'paper']);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const choices = ['One, ', 'two, ', 'three.'].map((content) => ({ delta: { content } }));
  for (const choice of [...choices, { delta: {}, finish_reason: 'stop' }])
    response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  response.end('data: [DONE]\n\n');
}

/** Returns a function from a bug's name to the arguments that run planted-command.js with it. */
export async function plantedCommand(t, call, ...flags) {
  const { url } = await httpUpstream(t, service);
  const client = [process.execPath, join(root, 'test/support/planted-command.js'), call];
  return (bug) => ['--upstream', url, '--patience', '4s', ...flags, '--', ...client, bug];
}

/** The same for planted-client.js. */
export function plantedDriver(bug) {
  const driver = join(root, 'test/support/planted-client.js');
  return ['--driver', driver, '--patience', '4s', '--side', `app=${bug}`];
}

/** Checks that the bug is found once, and that its scenario FAILs, but PASSes for each fixed client. */
export async function assertFound(t, argumentsFor, bug, finding, fixes = ['none']) {
  const found = await faultline('explore', ...argumentsFor(bug));
  t.equal(found.code, 1, 'exit code', { stderr: found.stderr });
  t.match(found.findings, [finding]);
  t.equal(found.findings.length, 1, 'one finding', { findings: found.findings });

  const [{ cite, scenario }] = found.findings;
  const capture = found.captures.find((path) => path.endsWith(`-${cite.split('.ndjson')[0]}`));
  const cited = recordsOf(capture ?? found.captures[0])[/L(\d+)$/.exec(cite)[1] - 1];
  t.match(cited, { type: 'attempt.end', summary: { verdict: { result: 'FAIL' } } });
  t.ok(found.markdown.includes(`--rules ${found.scenarios} --scenario ${scenario}`));

  const run = async (name) => {
    const result = await faultline('run', '--rules', found.scenarios, ...argumentsFor(name));
    return [result.code, verdictsOf(result).at(-1)];
  };
  t.strictSame(await run(bug), [1, 'FAIL']);
  for (const fix of fixes) t.strictSame(await run(fix), [0, 'PASS'], fix);
}
