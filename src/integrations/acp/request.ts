import type { AttributionHints } from '../../engine/attempts/placement.js';
import type { ExtractedFacts, Knowledge, Meaning, Route } from '../../engine/profile.js';
import { normaliseDirectory } from '../../model/directory.js';
import { dig, digText, isList } from '../../model/json.js';
import type { Direction } from '../../model/match.js';
import type { Subject } from '../../rules/matcher.js';
import type { Content } from '../../wire/content.js';
import type { WireMessage } from '../../wire/framing.js';
import type { ReplyHead } from '../../wire/http.js';
import type { AgentSessions } from './sessions.js';
import { definedFacts, turnBoundary } from './turn-boundaries.js';

const labels = new Map([
  ['initialize', 'initialize'],
  ['session/new', 'session-new'],
  ['session/prompt', 'P'],
  ['session/request_permission', 'permission'],
]);

const OPENS_SESSION = /^session\/(new|load|resume|fork)$/;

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
    this.attributionHints = { session, directory, attribution, isTurnStep: this.#label === 'P' };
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
    const meaning = { event, session, directory };
    const state = native ? this.sessions.of(connection, session) : undefined;
    if (event === 'state_update') return { ...meaning, ...turnBoundary(update, state) };
    if (event !== 'agent_message_chunk' && event !== 'agent_message') return meaning;
    if (state?.turn) state.lastStop = undefined;
    return { ...meaning, kind: 'text' };
  }

  errorBody(_status: number, message: string): unknown {
    return { message };
  }

  #directoryOf(session: string | undefined): string | undefined {
    return session ? this.sessions.of(this.subject.connection, session).directory : undefined;
  }
}
