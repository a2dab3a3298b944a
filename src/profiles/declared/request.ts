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
import type { Meaning } from './compile.js';
import type { Expression } from './expression.js';
import { requestView, responseView } from './traffic.js';

const LONGEST_PLACE = 4096;

export function isReplyFact([, expression]: Meaning['facts'][number]): boolean {
  return expression.reads('response');
}

function refuseRounded(_key: string, value: unknown): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError('it holds a number too large to be read exactly');
}

/** Evaluates expressions over one view of the traffic. One that fails gives nothing, and says why. */
class Gleaning implements ExtractedFacts {
  facts: ExtractedFacts['facts'];
  factProblems: ExtractedFacts['factProblems'];

  /** `unread` holds the sources whose body could not be read, and why. */
  constructor(
    private readonly traffic: object,
    private readonly unread: Record<string, string | undefined>,
  ) {}

  take(facts: Meaning['facts']): ExtractedFacts {
    for (const [name, expression] of facts) {
      const value = this.#evaluate(name, expression);
      if (value !== null) this.facts = { ...this.facts, [name]: value };
    }
    return { facts: this.facts, factProblems: this.factProblems };
  }

  place({ session, directory }: Partial<Meaning>): Pick<AttributionHints, 'session' | 'directory'> {
    const named = this.#name('directory', directory);
    return {
      session: this.#name('session', session),
      directory: named && normaliseDirectory(named),
    };
  }

  #name(what: string, expression: Expression | undefined): string | undefined {
    const value = expression ? this.#evaluate(what, expression) : null;
    if (value === null || value === '') return undefined;
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
    if (text !== undefined && !text.includes(REDACTED)) return text.slice(0, LONGEST_PLACE);
    this.#complain(what, text === undefined ? 'it is neither text nor a number' : 'it is redacted');
    return undefined;
  }

  #evaluate(name: string, expression: Expression): unknown {
    for (const [source, why] of Object.entries(this.unread)) {
      if (why && expression.reads(source, 'body'))
        return this.#complain(name, `the body is ${why}`);
      // A field may well be there, as in multipart, so it is not known to be absent.
      if (
        typeof dig(this.traffic, source, 'body') === 'string' &&
        expression.readsFieldOf(source, 'body')
      )
        return this.#complain(name, 'the body is not a JSON object or a form');
    }
    try {
      const value = expression.evaluate(this.traffic) ?? null;
      const text = JSON.stringify(value, refuseRounded);
      if (text.length <= limits.factBytes) return value;
      return this.#complain(
        name,
        `it is larger than the limit of ${formatBytes(limits.factBytes)}`,
      );
    } catch (error) {
      return this.#complain(name, errorFacts(error).message.slice(0, 200));
    }
  }

  #complain(name: string, why: string): null {
    this.factProblems = { ...this.factProblems, [name]: why };
    return null;
  }
}

const holdsFor =
  (subject: Subject, unknown?: string) =>
  (meaning: Meaning): boolean =>
    meaning.conditions.every((each) => each.name === unknown || each.holds(subject));

/** One request, read by a declared profile. With no label it costs the matching and nothing more. */
export class DeclaredRequest implements Route {
  readonly readsRequest: boolean = false;
  readonly readsReply: boolean = false;
  readonly readsView = true;
  #label: Meaning | undefined;
  #whyLabelIsUnknown: string | undefined;
  #view: object | undefined;
  #read: { attributionHints: AttributionHints; extracted: ExtractedFacts } | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly body: Content | undefined,
    private readonly declared: { labels: Meaning[]; events: Meaning[] },
    private readonly known: Knowledge,
  ) {
    const first = declared.labels.find(holdsFor(subject, 'body'));
    if (!first) return;
    this.#label = declared.labels.find(holdsFor(subject));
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
    return facts.length > 0 ? this.#gleanReply(head, body).take(facts) : {};
  }

  /** A request that gives both a session and a directory shows where that session lives. */
  learn(head: ReplyHead, body: Content): void {
    if (!this.#label?.session || !this.#label.directory) return;
    const { session, directory } = this.#gleanReply(head, body).place(this.#label);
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
    const message = { direction, event, eventName, json: content.json };
    const kind = this.declared.events.find(holdsFor({ ...subject, message }));
    const inherited = { event, session: subject.session, directory: subject.directory };
    if (!kind) return inherited;
    const request = kind.reads('request') ? this.#request : null;
    const gleaning = new Gleaning({ message: bodyView(content, [], known.secrets), request }, {});
    const own = gleaning.place(kind);
    if (native) known.sessions.learn(own.session, { directory: own.directory });
    const { facts, factProblems } = gleaning.take(kind.facts);
    const place = own.session
      ? own
      : { ...inherited, directory: own.directory ?? subject.directory };
    // A session that is not known to live anywhere is where its stream is.
    place.directory ??= known.sessions.directoryOf(place.session) ?? subject.directory;
    return { ...place, event, kind: kind.id, facts, factProblems };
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
    if (this.#read) return this.#read;
    const gleaning = new Gleaning({ request: this.#request }, { request: this.body?.uninspected });
    const { session, directory } = gleaning.place(label);
    const extracted = gleaning.take(label.facts.filter((fact) => !isReplyFact(fact)));
    const attribution = directory === undefined ? undefined : 'profile';
    return (this.#read = { attributionHints: { session, directory, attribution }, extracted });
  }

  #gleanReply(head: ReplyHead, body: Content): Gleaning {
    const response = responseView(head, this.readsReply ? body : undefined, this.known.secrets);
    const unread = { request: this.body?.uninspected, response: body.uninspected };
    return new Gleaning({ request: this.#request, response }, unread);
  }
}
