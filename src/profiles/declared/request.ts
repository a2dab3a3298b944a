import type { AttributionHints } from '../../engine/attempts/placement.js';
import { bodyView } from '../../engine/body-view.js';
import type {
  ExtractedFacts,
  Knowledge,
  Meaning as MessageMeaning,
  Route,
} from '../../engine/profile.js';
import { normaliseDirectory } from '../../model/directory.js';
import { errorFacts } from '../../model/errors.js';
import { dig, digText } from '../../model/json.js';
import { UNREAD_LABEL } from '../../model/labels.js';
import { formatBytes, limits } from '../../model/limits.js';
import type { Direction } from '../../model/match.js';
import { REDACTED } from '../../redaction/names.js';
import type { Subject } from '../../rules/matcher.js';
import type { Content } from '../../wire/content.js';
import type { WireMessage } from '../../wire/framing.js';
import type { ReplyHead } from '../../wire/http.js';
import type { Classifier } from './compile.js';
import type { Expression } from './expression.js';
import { requestView, responseView } from './traffic.js';

const MAX_LOCATION_LENGTH = 4096;

export function isReplyFact([, expression]: Classifier['facts'][number]): boolean {
  return expression.reads('response');
}

function rejectUnsafeNumbers(_key: string, value: unknown): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError('it holds a number too large to be read exactly');
}

/**
 * Evaluates expressions on one view of the traffic. A failure gives no value, and is noted in
 * `factProblems`.
 */
class Extractor implements ExtractedFacts {
  facts: ExtractedFacts['facts'];
  factProblems: ExtractedFacts['factProblems'];

  /** `unread` holds the sources whose body could not be read, and why. */
  constructor(
    private readonly traffic: object,
    private readonly unread: Record<string, string | undefined>,
  ) {}

  extractFacts(facts: Classifier['facts']): ExtractedFacts {
    for (const [name, expression] of facts) {
      const value = this.#evaluate(name, expression);
      if (value !== null) this.facts = { ...this.facts, [name]: value };
    }
    return { facts: this.facts, factProblems: this.factProblems };
  }

  location({
    session,
    directory,
  }: Partial<Classifier>): Pick<AttributionHints, 'session' | 'directory'> {
    const named = this.#evaluateText('directory', directory);
    return {
      session: this.#evaluateText('session', session),
      directory: named && normaliseDirectory(named),
    };
  }

  #evaluateText(what: string, expression: Expression | undefined): string | undefined {
    const value = expression ? this.#evaluate(what, expression) : null;
    if (value === null || value === '') return undefined;
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
    if (text !== undefined && !text.includes(REDACTED)) return text.slice(0, MAX_LOCATION_LENGTH);
    this.#addProblem(
      what,
      text === undefined ? 'it is neither text nor a number' : 'it is redacted',
    );
    return undefined;
  }

  #evaluate(name: string, expression: Expression): unknown {
    for (const [source, why] of Object.entries(this.unread)) {
      if (why && expression.reads(source, 'body'))
        return this.#addProblem(name, `the body is ${why}`);
      // A text body such as multipart may contain the field, so we cannot report it as absent.
      if (
        typeof dig(this.traffic, source, 'body') === 'string' &&
        expression.readsFieldOf(source, 'body')
      )
        return this.#addProblem(name, 'the body is not a JSON object or a form');
    }
    try {
      const value = expression.evaluate(this.traffic) ?? null;
      const text = JSON.stringify(value, rejectUnsafeNumbers);
      if (text.length <= limits.factBytes) return value;
      return this.#addProblem(
        name,
        `it is larger than the limit of ${formatBytes(limits.factBytes)}`,
      );
    } catch (error) {
      return this.#addProblem(name, errorFacts(error).message.slice(0, 200));
    }
  }

  #addProblem(name: string, why: string): null {
    this.factProblems = { ...this.factProblems, [name]: why };
    return null;
  }
}

const matches =
  (subject: Subject, ignoredCondition?: string) =>
  (classifier: Classifier): boolean =>
    classifier.conditions.every((each) => each.name === ignoredCondition || each.holds(subject));

/**
 * Applies a declared profile to one request. If no label can match, its bodies are never parsed.
 */
export class DeclaredRequest implements Route {
  readonly readsRequest: boolean = false;
  readonly readsReply: boolean = false;
  readonly readsView = true;
  #label: Classifier | undefined;
  #whyLabelIsUnknown: string | undefined;
  #view: object | undefined;
  #fromRequest: { attributionHints: AttributionHints; extracted: ExtractedFacts } | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly body: Content | undefined,
    private readonly declared: { labels: Classifier[]; events: Classifier[] },
    private readonly known: Knowledge,
  ) {
    // The first label that could match, whatever the body is, decides whether we need the body.
    const first = declared.labels.find(matches(subject, 'body'));
    if (!first) return;
    this.#label = declared.labels.find(matches(subject));
    const matchesBody = first.conditions.some(({ name }) => name === 'body');
    this.readsRequest = matchesBody || first.reads('request', 'body');
    this.#whyLabelIsUnknown = matchesBody ? body?.uninspected : undefined;
    this.readsReply = this.#label?.reads('response', 'body') ?? false;
  }

  get attributionHints(): AttributionHints {
    return this.#readRequest().attributionHints;
  }

  label(): string | undefined {
    return this.#label?.id;
  }

  requestFacts(): ExtractedFacts {
    const { facts, factProblems } = this.#readRequest().extracted;
    const why = this.#whyLabelIsUnknown;
    if (!why) return { facts, factProblems };
    return { facts, factProblems: { ...factProblems, [UNREAD_LABEL]: `the body is ${why}` } };
  }

  replyFacts(head: ReplyHead, body: Content): ExtractedFacts {
    const facts = this.#label?.facts.filter(isReplyFact) ?? [];
    return facts.length > 0 ? this.#replyExtractor(head, body).extractFacts(facts) : {};
  }

  /**
   * A label that gives both a session and a directory tells us which directory the session is in.
   */
  learn(head: ReplyHead, body: Content): void {
    if (!this.#label?.session || !this.#label.directory) return;
    const { session, directory } = this.#replyExtractor(head, body).location(this.#label);
    this.known.sessions.learn(session, { directory });
  }

  message(
    { content, name }: WireMessage,
    direction: Direction,
    native: boolean,
    unnamed?: string,
  ): MessageMeaning {
    const { subject, known } = this;
    const event = digText(content.json, 'type');
    const eventName = event || name || content.uninspected ? name : unnamed;
    const message = { direction, event, eventName, json: content.json, text: content.text };
    const kind = this.declared.events.find(matches({ ...subject, message }));
    const inherited = { event, session: subject.session, directory: subject.directory };
    if (!kind) return inherited;
    const request = kind.reads('request') ? this.#request : null;
    const extractor = new Extractor({ message: bodyView(content, [], known.secrets), request }, {});
    const own = extractor.location(kind);
    if (native) known.sessions.learn(own.session, { directory: own.directory });
    const { facts, factProblems } = extractor.extractFacts(kind.facts);
    const location = own.session
      ? own
      : { ...inherited, directory: own.directory ?? subject.directory };
    // If the session's directory is unknown, use that of the request which opened the stream.
    location.directory ??= known.sessions.directoryOf(location.session) ?? subject.directory;
    return { ...location, event, kind: kind.id, facts, factProblems };
  }

  errorBody(status: number, message: string): unknown {
    return { error: { status, message } };
  }

  get #request(): object {
    const body = this.#label?.reads('request', 'body') ? this.body : undefined;
    return (this.#view ??= requestView(this.subject, body, this.known.secrets));
  }

  #readRequest(): { attributionHints: AttributionHints; extracted: ExtractedFacts } {
    const label = this.#label;
    if (!label?.reads('request') && !label?.facts.length)
      return { attributionHints: {}, extracted: {} };
    if (this.#fromRequest) return this.#fromRequest;
    const extractor = new Extractor(
      { request: this.#request },
      { request: this.body?.uninspected },
    );
    const { session, directory } = extractor.location(label);
    const extracted = extractor.extractFacts(label.facts.filter((fact) => !isReplyFact(fact)));
    const attribution = directory === undefined ? undefined : 'profile';
    return (this.#fromRequest = {
      attributionHints: { session, directory, attribution },
      extracted,
    });
  }

  #replyExtractor(head: ReplyHead, body: Content): Extractor {
    const response = responseView(head, this.readsReply ? body : undefined, this.known.secrets);
    const unread = { request: this.body?.uninspected, response: body.uninspected };
    return new Extractor({ request: this.#request, response }, unread);
  }
}
