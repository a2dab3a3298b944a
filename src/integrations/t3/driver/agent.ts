/** How T3 reaches its agent. The rest of the driver knows the agent only as an `Agent`. */
import { request } from 'undici';
import { errorFacts, FaultlineError } from '../../../model/errors.js';
import { digList, digText, parseJson } from '../../../model/json.js';
import { OpenCodeFixture } from '../../opencode/launcher/fixture.js';
import {
  cachedOpenCode,
  givenOpenCode,
  generationOf,
  type Generation,
} from '../../opencode/launcher/binary.js';
import { MODEL } from '../../opencode/launcher/settings.js';
import type { StandInModel } from '../../opencode/launcher/stand-in-model.js';
import { usingOpenCode } from '../launcher/settings.js';
import type { Recorder, Recording, Side } from '../../../runner/driver.js';
import { type ModelSelection } from './protocol.js';

const ASKING_MS = 60_000;

export interface Agent {
  name: string;
  generation: Generation;
  /** Of an agent on stdio: the version of ACP that it and T3 agree on. */
  acpVersion?: number;
  recording: Recording;
  selection: ModelSelection;
  /** The settings that send T3 through this proxy. */
  settings(recorder: Recorder): object | Promise<object>;
  /** The IDs of a directory's skills, asked past the proxy. Asking starts its scan. */
  skills(directory: string, signal: AbortSignal): Promise<string[]>;
  /** Only an agent that the driver started has these. */
  own?: { model: StandInModel; restart?(): Promise<void> };
}

interface Server {
  url: string;
  password: string;
  model: string;
}

async function ask({ url, password }: Server, path: string, signal: AbortSignal): Promise<unknown> {
  const authorization = `Basic ${Buffer.from(`opencode:${password}`).toString('base64')}`;
  const options = { headers: { authorization }, signal, headersTimeout: ASKING_MS };
  // OpenCode closes idle connections, so none is kept.
  const { statusCode, body } = await request(url.replace(/\/$/, '') + path, {
    ...options,
    reset: true,
  }).catch((error: unknown) => {
    throw new FaultlineError('failed', `cannot reach OpenCode: ${errorFacts(error).message}`);
  });
  const json = parseJson(await body.text());
  if (statusCode !== 401) return json;
  throw new FaultlineError('failed', 'OpenCode wants its password in OPENCODE_SERVER_PASSWORD');
}

async function agentAt(server: Server, secrets: string[], signal: AbortSignal): Promise<Agent> {
  const { url, password, model } = server;
  const opencodeVersion =
    digText(await ask(server, '/global/health', signal), 'version') ??
    digText(await ask(server, '/api/info', signal), 'version');
  if (!opencodeVersion) throw new FaultlineError('failed', '--upstream: this is not OpenCode');
  const generation = opencodeVersion.startsWith('1.') ? 1 : 2;
  const at = (path: string, directory: string): string =>
    `${path}?${generation === 1 ? 'directory' : 'location[directory]'}=${encodeURIComponent(directory)}`;
  return {
    name: `OpenCode ${opencodeVersion}`,
    generation,
    recording: { upstream: url, meta: { model, opencodeVersion }, secrets },
    selection: { instanceId: 'opencode', model },
    settings: ({ proxyUrl }) => usingOpenCode({ url: proxyUrl, password, model }),
    async skills(directory, until) {
      const reply = await ask(
        server,
        at(generation === 1 ? '/skill' : '/api/skill', directory),
        until,
      );
      const skills = generation === 1 ? digList(reply) : digList(reply, 'data');
      return skills.flatMap((skill) => digText(skill, 'id') ?? digText(skill, 'name') ?? []);
    },
  };
}

/** The user's own OpenCode, if they gave one. It is asked before T3 starts, so that a mistake shows at once. */
export async function givenAgent({ given, signal }: Side): Promise<Agent | undefined> {
  if (given.upstream === undefined) return undefined;
  const model = digText(given.meta, 'model');
  if (given.opencode !== undefined)
    throw new FaultlineError('invalid', '--opencode: cannot be given with --upstream');
  if (!model)
    throw new FaultlineError(
      'invalid',
      '--upstream: name its model with --meta model=PROVIDER/MODEL',
    );
  const password =
    process.env['OPENCODE_SERVER_PASSWORD'] || process.env['OPENCODE_PASSWORD'] || '';
  return agentAt({ url: given.upstream, password, model }, password ? [password] : [], signal);
}

/** The executable of `--opencode`, or else the makers' package of the generation that T3 speaks. */
export async function chosenOpenCode(
  side: Side,
  spoken: Generation,
): Promise<{ binary: string; generation: Generation }> {
  const { given, signal } = side;
  const binary = givenOpenCode(given.opencode) ?? (await cachedOpenCode(side.say, signal, spoken));
  return { binary, generation: given.opencode ? await generationOf(binary) : spoken };
}

/** Starts OpenCode and the stand-in model. `spoken` is the latest generation that this T3 speaks. */
export async function ownAgent(side: Side, spoken: Generation): Promise<Agent> {
  const { binary, generation } = await chosenOpenCode(side, spoken);
  const fixture = await OpenCodeFixture.create(binary, generation);
  side.defer(() => fixture.close());
  const { opencode } = fixture;
  await opencode.start();
  const { url, password, apiKey, providerHeader } = opencode;
  const secrets = [password, apiKey, providerHeader];
  const agent = await agentAt({ url, password, model: MODEL }, secrets, side.signal);
  return { ...agent, own: { model: fixture.model, restart: () => opencode.restart() } };
}
