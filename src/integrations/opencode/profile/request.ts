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
  endpointOf,
  isListRead,
  isSessionStep,
  readsReply,
  readsRequest,
  realSession,
  type Endpoint,
} from './routes.js';
import type { Turns } from './turns.js';

/** A new session goes where its parent is, or else where its body says. No query or header counts. */
function birthplace(body: unknown, { sessions }: Knowledge): AttributionHints {
  const parent = digText(body, 'parentID');
  if (parent) {
    const directory = sessions.directoryOf(parent);
    return directory ? { directory, attribution: 'session' } : {};
  }
  const named = digText(body, 'location', 'directory');
  return named ? { directory: normaliseDirectory(named), attribution: 'body' } : {};
}

function attributionHintsOf(
  endpoint: Endpoint,
  subject: Subject,
  known: Knowledge,
): AttributionHints {
  const { query, headers, body } = subject;
  if (endpoint.kind === 'create') return birthplace(body, known);
  const inBody = endpoint.kind === 'for-session' ? digText(body, 'sessionID') : undefined;
  // The list of sessions has a parameter of its own.
  const parameter = endpoint.route === '/session' ? 'directory' : undefined;
  return {
    session: realSession(inBody) ?? endpoint.session,
    ...namedDirectory(query, headers, parameter),
    isTurnStep: isSessionStep(endpoint),
  };
}

/** One request to OpenCode 2.x, or to a route that no OpenCode has. */
export class OpenCodeRequest implements Route {
  readonly readsRequest: boolean;
  readonly readsReply: boolean;
  readonly attributionHints: AttributionHints;
  #endpoint: Endpoint;
  /** Where its session was as it came. A move's event can overtake its reply. */
  #from: string | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly known: Knowledge,
    private readonly turns: Turns,
  ) {
    const endpoint = (this.#endpoint = endpointOf(
      subject.method,
      subject.path ?? '',
      subject.query,
    ));
    this.readsRequest = readsRequest(endpoint);
    this.readsReply = readsReply(endpoint);
    this.attributionHints = attributionHintsOf(endpoint, subject, known);
    this.#from = known.sessions.directoryOf(endpoint.session);
  }

  get replyKeys(): string[] {
    const { kind } = this.#endpoint;
    if (describesSessions(this.#endpoint))
      return ['data', 'id', 'parentID', 'location', 'directory'];
    return ['data', 'version', kind === 'skills' ? 'id' : 'name'];
  }

  label(directory: string | undefined, takesAll: boolean): string | undefined {
    const { kind } = this.#endpoint;
    // An attempt that takes everything may have taken a prompt whose directory is unknown.
    if (kind === 'models' && takesAll && directory) this.turns.claimUnnamedSubmission(directory);
    return this.turns.label(kind, directory);
  }

  requestFacts(): ExtractedFacts {
    return { facts: requestFacts(this.#endpoint, this.subject.body) };
  }

  replyFacts({ status, headers }: ReplyHead, body: Content, injected: boolean): ExtractedFacts {
    // A native reply to a post is not judged, so that both body modes give the same verdict.
    // But a path that misses the API, such as `//api/…`, is answered with the web app's page.
    const isPage = headerValue(headers, 'content-type')?.startsWith('text/html');
    const isJudged = isListRead(this.#endpoint) || injected || isPage;
    return isJudged ? { facts: replyFacts(this.#endpoint, status, body) } : {};
  }

  learn(_head: ReplyHead, body: Content): void {
    const { kind, session } = this.#endpoint;
    const { sessions } = this.known;
    const version = kind === 'info' && digText(body.json, 'version');
    if (version) this.known.learn('opencodeVersion', version);
    if (kind === 'move') {
      const directory = destinationOf(digText(this.subject.body, 'directory'), this.#from);
      if (directory) sessions.learn(session, { directory });
      else if (sessions.directoryOf(session) === this.#from) sessions.lose(session);
    }
    if (!describesSessions(this.#endpoint)) return;
    const data = dig(body.json, 'data');
    // Of a longer list, the first would be forgotten again at once.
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
    if (this.#endpoint.kind === 'own-stream') return own;
    if (native && direction === 'to-client') learnFromEvent(meaning, json, known.sessions);
    // A message that names nothing is its request's. The event stream is everyone's.
    if (subject.label === undefined && !meaning.session && !meaning.directory) return own;
    return addLineage(addKind(meaning, json), known.sessions);
  }

  errorBody(status: number, message: string): unknown {
    const { route, id = 'unknown' } = this.#endpoint;
    return errorBody({ route, id, directory: this.subject.directory ?? '/' }, status, message);
  }
}
