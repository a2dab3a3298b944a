/**
 * Sets up the OpenCode server that T3 talks to: either the user's own, or one that the driver
 * starts. The rest of the driver sees only the `Agent` interface.
 */
import { request } from 'undici';
import { settingsOf } from '../../../daemon/options.js';
import { errorFacts, FaultlineError } from '../../../model/errors.js';
import { digList, digText, parseJson } from '../../../model/json.js';
import { freePort } from '../../free-port.js';
import { OpenCodeFixture } from '../../opencode/launcher/fixture.js';
import { cachedOpenCode, givenOpenCode, generationOf } from '../../opencode/launcher/binary.js';
import type { Generation } from '../../opencode/launcher/generation.js';
import { MODEL } from '../../opencode/launcher/settings.js';
import type { StandInModel } from '../../opencode/launcher/stand-in-model.js';
import { settledTurn, type SentPrompt } from '../../opencode/launcher/turn-state.js';
import { usingOpenCode } from '../launcher/settings.js';
import type { Recorder, Recording, ServerOutcome, Side } from '../../../runner/driver.js';
import { type ModelSelection } from './protocol.js';

const REQUEST_TIMEOUT_MS = 60_000;
const VERSION = /^([12])\.\d+\.\d+$/;

/**
 * The proxy's port for the model. It is chosen ahead, because OpenCode needs it to start, and the proxy
 * starts only once OpenCode has.
 */
export function portForModel({ given }: Side): Promise<number> {
  if (settingsOf(given.upstreams?.['model']).listen === undefined) return freePort();
  throw new FaultlineError('invalid', '--listen model: the t3 driver chooses this port itself');
}

/** The upstream for OpenCode's requests to the stand-in model. */
export function modelLink(model: StandInModel, listen: number): Recording['upstreams'] {
  return { model: { url: model.url, profile: 'opencode-model', listen } };
}

export interface Agent {
  name: string;
  generation: Generation;
  /** For an agent on stdio, the version of ACP that it and T3 agree on. */
  acpVersion?: number;
  recording: Recording;
  selection: ModelSelection;
  /** The settings that send T3 through this proxy. */
  settings(recorder: Recorder): object | Promise<object>;
  /**
   * Lists the IDs of a directory's skills, bypassing the proxy. This makes OpenCode scan the
   * directory.
   */
  skills(directory: string, signal: AbortSignal): Promise<string[]>;
  /** Asks the agent, bypassing the proxy, what became of a prompt. Only an OpenCode 1.x server has it. */
  outcomeOf?(prompt: SentPrompt, directory: string, signal: AbortSignal): Promise<ServerOutcome>;
  /** Set only if the driver started the agent, and so controls its model and its process. */
  own?: { model: StandInModel; restart?(): Promise<void> };
}

interface Server {
  url: string;
  password: string;
  model: string;
}

async function getFromOpenCode(
  { url, password }: Server,
  path: string,
  signal: AbortSignal,
): Promise<unknown> {
  const authorization = `Basic ${Buffer.from(`opencode:${password}`).toString('base64')}`;
  const options = { headers: { authorization }, signal, headersTimeout: REQUEST_TIMEOUT_MS };
  // Use a new connection each time, because OpenCode closes idle ones.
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
    digText(await getFromOpenCode(server, '/global/health', signal), 'version') ??
    digText(await getFromOpenCode(server, '/api/info', signal), 'version');
  if (!opencodeVersion) throw new FaultlineError('failed', '--upstream: this is not OpenCode');
  const generation = opencodeVersion.startsWith('1.') ? 1 : 2;
  const at = (path: string, directory: string): string =>
    `${path}?${generation === 1 ? 'directory' : 'location[directory]'}=${encodeURIComponent(directory)}`;
  const outcomeOf: Agent['outcomeOf'] = (prompt, directory, until) =>
    settledTurn((path) => getFromOpenCode(server, at(path, directory), until), prompt, until);
  return {
    name: `OpenCode ${opencodeVersion}`,
    generation,
    recording: {
      upstreams: { opencode: url },
      defaultUpstream: 'opencode',
      meta: { model, opencodeVersion },
      secrets,
    },
    selection: { instanceId: 'opencode', model },
    settings: ({ proxyUrl }) => usingOpenCode({ url: proxyUrl, password, model }),
    outcomeOf: generation === 1 ? outcomeOf : undefined,
    async skills(directory, until) {
      const reply = await getFromOpenCode(
        server,
        at(generation === 1 ? '/skill' : '/api/skill', directory),
        until,
      );
      const skills = generation === 1 ? digList(reply) : digList(reply, 'data');
      return skills.flatMap((skill) => digText(skill, 'id') ?? digText(skill, 'name') ?? []);
    },
  };
}

/**
 * The user's own OpenCode, if they gave `--upstream`. It is contacted before T3 starts, so that a
 * wrong address or password is reported at once.
 */
export async function givenAgent({ given, signal }: Side): Promise<Agent | undefined> {
  const url = given.upstream ?? settingsOf(given.upstreams?.['opencode']).url;
  if (url === undefined) return undefined;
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
  return agentAt({ url, password, model }, password ? [password] : [], signal);
}

/**
 * The executable or published version that `--opencode` names, or else the published one of the generation that T3
 * supports.
 */
export async function chosenOpenCode(
  side: Side,
  supported: Generation,
): Promise<{ binary: string; generation: Generation }> {
  const { given, signal } = side;
  const [version, major] = VERSION.exec(given.opencode ?? '') ?? [];
  if (version) {
    const generation = major === '1' ? 1 : 2;
    return { binary: await cachedOpenCode(side.say, signal, generation, version), generation };
  }
  const binary =
    givenOpenCode(given.opencode) ?? (await cachedOpenCode(side.say, signal, supported));
  return { binary, generation: given.opencode ? await generationOf(binary) : supported };
}

/** Starts OpenCode and the stand-in model. `supported` is the latest generation that this T3 speaks. */
export async function ownAgent(side: Side, supported: Generation): Promise<Agent> {
  const { binary, generation } = await chosenOpenCode(side, supported);
  const modelPort = await portForModel(side);
  const fixture = await OpenCodeFixture.create(binary, generation, `http://127.0.0.1:${modelPort}`);
  side.defer(() => fixture.close());
  const { opencode } = fixture;
  await opencode.start();
  const { url, password, apiKey, providerHeader } = opencode;
  const secrets = [password, apiKey, providerHeader];
  const agent = await agentAt({ url, password, model: MODEL }, secrets, side.signal);
  const upstreams = { ...agent.recording.upstreams, ...modelLink(fixture.model, modelPort) };
  return {
    ...agent,
    recording: { ...agent.recording, upstreams },
    own: { model: fixture.model, restart: () => opencode.restart() },
  };
}
