import type { Whereabouts } from '../../attempts/placement.js';
import type { Gleaned, Knowledge, Meaning, Route } from '../../engine/profile.js';
import { dig, digText, isList } from '../../model/json.js';
import type { Direction } from '../../model/match.js';
import type { Subject } from '../../rules/matcher.js';
import type { Content } from '../../wire/content.js';
import type { WireMessage } from '../../wire/framing.js';
import type { ReplyHead } from '../../wire/http.js';
import { namedDirectory } from './directory.js';
import { addKind, addLineage, eventFacts, learnFromEvent } from './events.js';
import { errorBody, replyFacts, requestFacts } from './facts.js';
import {
  endpointOf,
  isListRead,
  isSessionStep,
  readsReply,
  readsRequest,
  type Endpoint,
} from './routes.js';
import type { Turns } from './turns.js';

/** One request to OpenCode 2.x, or to a route that no OpenCode has. */
export class OpenCodeRequest implements Route {
  readonly readsRequest: boolean;
  readonly readsReply: boolean;
  readonly whereabouts: Whereabouts;
  #endpoint: Endpoint;

  constructor(
    private readonly subject: Subject,
    private readonly known: Knowledge,
    private readonly turns: Turns,
  ) {
    const endpoint = (this.#endpoint = endpointOf(subject.method, subject.path ?? ''));
    const named = namedDirectory(subject.query, subject.headers);
    this.readsRequest = readsRequest(endpoint);
    this.readsReply = readsReply(endpoint);
    this.whereabouts = {
      session: endpoint.session,
      directory: named?.directory,
      attribution: named?.attribution,
      isTurnStep: isSessionStep(endpoint),
    };
  }

  label(directory: string | undefined, takesAll: boolean): string | undefined {
    const { kind } = this.#endpoint;
    // An attempt that takes everything may have taken a prompt whose directory is unknown.
    if (kind === 'models' && takesAll && directory) this.turns.claimUnnamedSubmission(directory);
    return this.turns.label(kind, directory);
  }

  requestFacts(): Gleaned {
    return { facts: requestFacts(this.#endpoint, this.subject.body) };
  }

  replyFacts({ status }: ReplyHead, body: Content, injected: boolean): Gleaned {
    // A native reply to a post is not judged, so that both body modes give the same verdict.
    const isJudged = isListRead(this.#endpoint) || injected;
    return isJudged ? { facts: replyFacts(this.#endpoint, status, body) } : {};
  }

  learn(_head: ReplyHead, { json }: Content): void {
    const { kind, session } = this.#endpoint;
    const { sessions } = this.known;
    const version = kind === 'info' && digText(json, 'version');
    if (version) this.known.learn('opencodeVersion', version);
    if (kind === 'move')
      sessions.learn(session, { directory: digText(this.subject.body, 'directory') });
    if (kind !== 'sessions') return;
    const data = dig(json, 'data');
    for (const each of isList(data) ? data : [data]) {
      sessions.learn(digText(each, 'id'), {
        directory: digText(each, 'location', 'directory'),
        parent: digText(each, 'parentID') ?? null,
      });
    }
  }

  message({ content: { json } }: WireMessage, direction: Direction, native: boolean): Meaning {
    const { subject, known } = this;
    const meaning = eventFacts(json);
    if (native && direction === 'to-client') learnFromEvent(meaning, json, known.sessions);
    // A terminal's messages name nothing, and are its directory's. The event stream is everyone's.
    if (subject.label === undefined && !meaning.session && !meaning.directory) {
      return { event: meaning.event, session: subject.session, directory: subject.directory };
    }
    return addLineage(addKind(meaning, json), known.sessions);
  }

  errorBody(status: number, message: string): unknown {
    return errorBody(status, message);
  }
}
