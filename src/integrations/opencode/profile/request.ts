import type { AttributionHints } from '../../../engine/attempts/placement.js';
import type { ExtractedFacts, Knowledge, Meaning, Route } from '../../../engine/profile.js';
import { normaliseDirectory } from '../../../model/directory.js';
import { dig, digText, isList } from '../../../model/json.js';
import { limits } from '../../../model/limits.js';
import type { Direction } from '../../../model/match.js';
import type { Subject } from '../../../rules/matcher.js';
import type { Content } from '../../../wire/content.js';
import type { WireMessage } from '../../../wire/framing.js';
import { headerValue } from '../../../wire/headers.js';
import type { ReplyHead } from '../../../wire/http.js';
import { destinationOf, namedDirectory } from './directory.js';
import { errorBody } from './errors.js';
import { addKind, addLineage, eventFacts, learnFromEvent } from './events.js';
import { replyFacts, requestFacts } from './facts.js';
import {
  describesSessions,
  operationOf,
  isListRead,
  isSessionStep,
  readsReply,
  readsRequest,
  asSessionId,
  type Operation,
} from './routes.js';
import type { TurnLabels } from './turn-labels.js';

/**
 * A new session gets its parent's directory, or else the one in the request's body. OpenCode
 * ignores the query and the header here.
 */
function newSessionHints(body: unknown, { sessions }: Knowledge): AttributionHints {
  const parent = digText(body, 'parentID');
  if (parent) {
    const directory = sessions.directoryOf(parent);
    return directory ? { directory, attribution: 'session' } : {};
  }
  const named = digText(body, 'location', 'directory');
  return named ? { directory: normaliseDirectory(named), attribution: 'body' } : {};
}

function attributionHintsOf(
  operation: Operation,
  subject: Subject,
  known: Knowledge,
): AttributionHints {
  const { query, headers, body } = subject;
  if (operation.kind === 'create') return newSessionHints(body, known);
  const inBody = operation.kind === 'for-session' ? digText(body, 'sessionID') : undefined;
  // The session list takes its directory in a differently named parameter.
  const parameter = operation.route === '/session' ? 'directory' : undefined;
  return {
    session: asSessionId(inBody) ?? operation.session,
    ...namedDirectory(query, headers, parameter),
    isTurnStep: isSessionStep(operation),
  };
}

/** Reads one request to OpenCode 2.x. Requests that match neither generation also come here. */
export class V2Request implements Route {
  readonly readsRequest: boolean;
  readonly readsReply: boolean;
  readonly attributionHints: AttributionHints;
  #operation: Operation;
  /**
   * The session's directory when the request arrived. It is kept because the event that announces a
   * move can arrive before the move's reply.
   */
  #from: string | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly known: Knowledge,
    private readonly turns: TurnLabels,
  ) {
    const operation = (this.#operation = operationOf(
      subject.method,
      subject.path ?? '',
      subject.query,
    ));
    this.readsRequest = readsRequest(operation);
    this.readsReply = readsReply(operation);
    this.attributionHints = attributionHintsOf(operation, subject, known);
    this.#from = known.sessions.directoryOf(operation.session);
  }

  get replyKeys(): string[] {
    if (describesSessions(this.#operation))
      return ['data', 'id', 'parentID', 'location', 'directory'];
    return ['data', 'version', 'id', 'name'];
  }

  label(directory: string | undefined, takesAll: boolean): string | undefined {
    const { kind } = this.#operation;
    // An attempt with no directory of its own may have received a prompt whose directory was
    // unknown.
    if (kind === 'models' && takesAll && directory) this.turns.claimUnnamedSubmission(directory);
    return this.turns.label(kind, directory);
  }

  requestFacts(): ExtractedFacts {
    return { facts: requestFacts(this.#operation, this.subject.body) };
  }

  replyFacts({ status, headers }: ReplyHead, body: Content, injected: boolean): ExtractedFacts {
    // The server's own reply to a POST is not checked for its shape, so that the verdict is the
    // same whether or not bodies are stored. HTML is the exception: a path that misses the API,
    // such as `//api/…`, gets the web app's page with a 200.
    const isPage = headerValue(headers, 'content-type')?.startsWith('text/html');
    const isChecked = isListRead(this.#operation) || injected || isPage;
    return isChecked ? { facts: replyFacts(this.#operation, status, body) } : {};
  }

  learn(_head: ReplyHead, body: Content): void {
    const { kind, session } = this.#operation;
    const { sessions } = this.known;
    const version = kind === 'info' && digText(body.json, 'version');
    if (version) this.known.learn('opencodeVersion', version);
    if (kind === 'move') {
      const directory = destinationOf(digText(this.subject.body, 'directory'), this.#from);
      if (directory) sessions.learn(session, { directory });
      else if (sessions.directoryOf(session) === this.#from) sessions.lose(session);
    }
    if (!describesSessions(this.#operation)) return;
    const data = dig(body.json, 'data');
    // The session table is bounded, so the earlier entries of a longer list would be evicted at
    // once.
    for (const each of isList(data) ? data.slice(-limits.sessions) : [data]) {
      sessions.learn(digText(each, 'id'), {
        directory: digText(each, 'location', 'directory'),
        parent: digText(each, 'parentID') ?? null,
      });
    }
  }

  message({ content: { json } }: WireMessage, direction: Direction, native: boolean): Meaning {
    const { subject, known } = this;
    const meaning = eventFacts(json);
    const own = { event: meaning.event, session: subject.session, directory: subject.directory };
    if (this.#operation.kind === 'private-stream') return own;
    if (native && direction === 'to-client') learnFromEvent(meaning, json, known.sessions);
    // A message with no session or directory belongs to the request that carries it. That does not
    // hold for the event stream, which all sessions share.
    if (subject.label === undefined && !meaning.session && !meaning.directory) return own;
    return addLineage(addKind(meaning, json), known.sessions);
  }

  errorBody(status: number, message: string): unknown {
    const { route, id = 'unknown' } = this.#operation;
    return errorBody({ route, id, directory: this.subject.directory ?? '/' }, status, message);
  }
}
