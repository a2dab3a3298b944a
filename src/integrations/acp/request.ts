import type { AttributionHints } from '../../engine/attempts/placement.js';
import type { ExtractedFacts, Knowledge, Meaning, Route } from '../../engine/profile.js';
import { normaliseDirectory } from '../../model/directory.js';
import { dig, digText, isList } from '../../model/json.js';
import type { Direction } from '../../model/match.js';
import type { Subject } from '../../rules/matcher.js';
import type { Content } from '../../wire/content.js';
import type { WireMessage } from '../../wire/framing.js';
import type { ReplyHead } from '../../wire/http.js';
import type { AgentSession, AgentSessions } from './sessions.js';
import { definedFacts, turnBoundary } from './turn-boundaries.js';

const labels = new Map([
  ['initialize', 'initialize'],
  ['session/new', 'session-new'],
  ['session/prompt', 'P'],
  ['session/request_permission', 'permission'],
]);

const OPENS_SESSION = /^session\/(new|load|resume|fork)$/;

/** An update that a rule injected comes with no `session`, so that it changes no state. */
function kindOf(update: unknown, session: AgentSession | undefined): Meaning {
  const event = digText(update, 'sessionUpdate');
  if (event === 'state_update') return turnBoundary(update, session);
  if (event !== 'agent_message_chunk' && event !== 'agent_message') return {};
  if (session?.turn) session.lastStop = undefined;
  return { kind: 'text' };
}

/**
 * Reads one call to or from an agent. It also stands for the connection itself, whose messages are
 * the notifications.
 */
export class AcpRequest implements Route {
  readonly readsRequest = false;
  readonly readsReply: boolean;
  readonly attributionHints: AttributionHints;
  #label: string | undefined;
  #params: unknown;
  #cwd: string | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly sessions: AgentSessions,
    private readonly known: Knowledge,
  ) {
    this.#label = labels.get(subject.method);
    this.#params = dig(subject.body, 'params');
    this.#cwd = OPENS_SESSION.test(subject.method) ? digText(this.#params, 'cwd') : undefined;
    this.readsReply = this.#label !== undefined || this.#cwd !== undefined;
    const session = digText(this.#params, 'sessionId');
    const directory = this.#cwd ? normaliseDirectory(this.#cwd) : this.#directoryOf(session);
    const attribution = directory === undefined ? undefined : this.#cwd ? 'body' : 'session';
    const root = sessions.rootOf(subject.connection, session);
    const isTurnStep = this.#label === 'P';
    this.attributionHints = { session, directory, attribution, root, isTurnStep };
  }

  label(): string | undefined {
    return this.#label;
  }

  forwarded(): void {
    const { connection } = this.subject;
    const { session } = this.attributionHints;
    if (this.#label === 'P') this.sessions.of(connection, session).turn ??= 'prompted';
    // Note the directory at once, because a session's updates can arrive before the reply that
    // gives its ID.
    if (this.#cwd)
      this.sessions.opened(
        connection,
        this.subject.method === 'session/fork' ? undefined : session,
        this.#cwd,
      );
  }

  requestFacts(): ExtractedFacts {
    const prompt = dig(this.#params, 'prompt');
    if (this.#label !== 'P' || !isList(prompt)) return {};
    const texts = prompt.flatMap((part) =>
      dig(part, 'type') === 'text' ? (digText(part, 'text') ?? []) : [],
    );
    return { facts: { text: texts.join('\n') } };
  }

  replyFacts(_head: ReplyHead, { json }: Content): ExtractedFacts {
    if (this.#label === undefined) return {};
    const result = dig(json, 'result');
    // A rule can turn the reply into a line with neither a result nor an error, which the caller
    // cannot use.
    if (result === undefined && dig(json, 'error') === undefined)
      return { facts: { unreadable: true } };
    if (this.#label === 'P')
      return { facts: definedFacts({ stopReason: digText(result, 'stopReason') }) };
    if (this.#label !== 'permission') return {};
    const choice = dig(result, 'outcome');
    return {
      facts: definedFacts({
        outcome: digText(choice, 'outcome'),
        option: digText(choice, 'optionId'),
      }),
    };
  }

  learn(_head: ReplyHead, { json }: Content): void {
    const result = dig(json, 'result');
    const newSession = digText(result, 'sessionId');
    if (this.#cwd && newSession)
      this.sessions.opened(this.subject.connection, newSession, this.#cwd);
    if (this.#label !== 'initialize') return;
    const agent = dig(result, 'agentInfo') ?? dig(result, 'info');
    const about = {
      acpVersion: dig(result, 'protocolVersion'),
      agentName: dig(agent, 'name'),
      agentVersion: dig(agent, 'version'),
    };
    for (const [key, value] of Object.entries(about))
      if (typeof value === 'string' || typeof value === 'number') this.known.learn(key, value);
  }

  message({ content: { json } }: WireMessage, _direction: Direction, native: boolean): Meaning {
    const params = dig(json, 'params');
    const session = digText(params, 'sessionId');
    const update = digText(json, 'method') === 'session/update' ? dig(params, 'update') : undefined;
    const event = digText(update, 'sessionUpdate');
    const { connection } = this.subject;
    const directory =
      this.#directoryOf(session) ?? (session && this.sessions.of(connection).directory);
    if (native && session && event === 'subagent_update')
      this.sessions.announced(connection, session, update);
    const state = this.sessions.of(connection, session);
    const { kind, facts } = kindOf(update, native ? state : undefined);
    const { depth = 0, parent } = state.lineage ?? {};
    const hints = { session, directory, root: this.sessions.rootOf(connection, session) };
    return {
      ...hints,
      event,
      kind,
      facts: session === undefined ? facts : definedFacts({ ...facts, depth, parent }),
    };
  }

  errorBody(_status: number, message: string): unknown {
    return { message };
  }

  #directoryOf(session: string | undefined): string | undefined {
    return session ? this.sessions.of(this.subject.connection, session).directory : undefined;
  }
}
