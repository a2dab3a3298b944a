/**
 * The part of the OpenCode profile that reads 1.x.
 *
 * It is simpler than 2.x in one way and harder in another. A label depends only on the method and
 * path (`routes.ts`), never on the position in a turn. But no event marks the start or end of a
 * turn, so `events.ts` and `turn-boundaries.ts` work those out from the session's status.
 */
import type { AttributionHints } from '../../../../engine/attempts/placement.js';
import type { ExtractedFacts, Knowledge, Meaning, Route } from '../../../../engine/profile.js';
import { dig, digText, isList } from '../../../../model/json.js';
import { limits } from '../../../../model/limits.js';
import type { Direction } from '../../../../model/match.js';
import type { Facts } from '../../../../model/summary.js';
import type { Subject } from '../../../../rules/matcher.js';
import type { Content } from '../../../../wire/content.js';
import type { WireMessage } from '../../../../wire/framing.js';
import { isSuccess, type ReplyHead } from '../../../../wire/http.js';
import { namedDirectory, V1_DIRECTORY_PARAMETER } from '../directory.js';
import { fileName, pluck } from '../facts.js';
import { errorBody } from './errors.js';
import { learnSession, type EventReader } from './events.js';
import { listFacts, type Operation } from './routes.js';

const SUBMISSIONS = new Set(['P', 'command', 'compact']);
const DESCRIBES_SESSIONS = /^session-(create|list|read|update|children|fork)$/;

function promptFacts(parts: unknown): Facts {
  if (!isList(parts)) return {};
  const ofType = (type: string): unknown[] => parts.filter((part) => dig(part, 'type') === type);
  return {
    text: pluck(ofType('text'), 'text')?.join('\n'),
    // A 1.x prompt has no field for skills or delivery.
    skills: [],
    delivery: null,
    files: ofType('file').map((file) => fileName(digText(file, 'filename'), digText(file, 'url'))),
  };
}

/** Reads one request to OpenCode 1.x. */
export class V1Request implements Route {
  readonly readsRequest: boolean;
  readonly readsReply: boolean;
  readonly replyKeys = ['id', 'name', 'version', 'parentID', 'directory'];
  readonly attributionHints: AttributionHints;
  /** It is empty for a request with no label. */
  readonly #label: string;

  constructor(
    private readonly subject: Subject,
    { label = '', session }: Operation,
    private readonly known: Knowledge,
    private readonly events: EventReader,
  ) {
    this.#label = label;
    this.readsRequest = label === 'P' || label === 'command';
    this.readsReply = label === 'health' || listFacts.has(label) || DESCRIBES_SESSIONS.test(label);
    this.attributionHints = {
      session,
      ...namedDirectory(subject.query, subject.headers, V1_DIRECTORY_PARAMETER),
      isTurnStep: SUBMISSIONS.has(label) || label === 'interrupt',
    };
  }

  label(): string | undefined {
    return this.#label || undefined;
  }

  forwarded(): void {
    const { session } = this.attributionHints;
    // Note this before the reply, because the events that the request causes can arrive first.
    if (session && SUBMISSIONS.has(this.#label)) this.events.boundaries.submitted(session);
    if (session && this.#label === 'interrupt') this.events.boundaries.aborted(session);
  }

  requestFacts(): ExtractedFacts {
    const { body } = this.subject;
    if (this.#label === 'command')
      return { facts: { name: digText(body, 'command'), text: digText(body, 'arguments') } };
    return { facts: this.#label === 'P' ? promptFacts(dig(body, 'parts')) : {} };
  }

  replyFacts({ status }: ReplyHead, body: Content, injected: boolean): ExtractedFacts {
    if (!isSuccess(status) || (body.uninspected && !body.corrupt)) return {};
    const list = listFacts.get(this.#label);
    const names = list && pluck(body.json, 'name');
    if (list) return { facts: names ? { [list]: names } : { unreadable: true } };
    // The server's own reply is not checked for its shape, so that the verdict is the same whether
    // or not bodies are stored.
    const needsJson = this.#label !== '' && this.#label !== 'events' && status !== 204;
    return injected && needsJson && body.json === undefined ? { facts: { unreadable: true } } : {};
  }

  learn(_head: ReplyHead, { json }: Content): void {
    const version = this.#label === 'health' && digText(json, 'version');
    if (version) this.known.learn('opencodeVersion', version);
    if (DESCRIBES_SESSIONS.test(this.#label))
      for (const info of isList(json) ? json.slice(-limits.sessions) : [json])
        learnSession(info, this.known.sessions);
  }

  message({ content: { json } }: WireMessage, _direction: Direction, native: boolean): Meaning {
    const { directory, session } = this.subject;
    if (this.#label === 'events') return this.events.read(json, directory, native);
    return { event: digText(json, 'type'), session, directory };
  }

  errorBody(status: number, message: string): unknown {
    return errorBody(this.subject.method, this.subject.path ?? '', status, message);
  }
}
