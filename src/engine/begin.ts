import type { Bulk } from '../capture/bulk.js';
import { mapTexts } from '../model/json.js';
import type { EntryOf, StoredBody } from '../model/records.js';
import { learnHeaders, redactHeaders } from '../redaction/headers.js';
import { redactTarget } from '../redaction/text.js';
import type { Subject } from '../rules/matcher.js';
import type { Content } from '../wire/content.js';
import { headerValue, isJsonType } from '../wire/headers.js';
import { splitTarget } from '../wire/http.js';
import { bodyFields } from './body-tap.js';
import { Call } from './call.js';
import type { Run } from './run.js';

/** A request as its transport hands it over. */
export interface Incoming {
  /** `begin` fills in its label, directory and session. */
  subject: Subject;
  /** As the client typed it. */
  target: string;
  /** Set if reading the body was tried. */
  content?: Content;
  /** What was done for a large body before now. */
  read?: { readMs: number; stored?: StoredBody; bulk?: Bulk[] };
  /** The last line before it began to arrive, if its body was waited for. */
  since?: number;
  rpcId?: string | number;
}

/** Whether the profile, or a rule, cannot do without this request's body. */
export function needsBody(run: Run, subject: Subject): boolean {
  const { readsRequest, attributionHints } = run.observer.route(subject, undefined);
  if (readsRequest) return true;
  if (!isJsonType(headerValue(subject.headers, 'content-type'))) return false;
  const { directory, attempt } = run.placement.ofRequest(attributionHints);
  return run.arming.needsBody(
    { ...subject, directory, session: attributionHints.session },
    attempt,
  );
}

/** A request gets its line only once its body has come. Gives a function to call when it has. */
export function awaitBody(run: Run, incoming: Incoming): () => void {
  const { subject } = incoming;
  const line = (incoming.since = run.journal.seq);
  return run.gaps.watch((id) => {
    const { readsRequest, attributionHints } = run.observer.route(subject, undefined);
    const { attempt, directory } = run.placement.ofRequest(attributionHints);
    const couldBeIts = attempt === id || (attempt === undefined && directory === undefined);
    const reason = `a ${subject.method} that began after this line had a body that was still arriving or being read`;
    return readsRequest && couldBeIts ? { about: 'steps', line, reason } : undefined;
  });
}

/** The one synchronous step of every request: place it, label it, pick a rule, append `request`. */
export function begin(run: Run, { subject, target, content, read, since, rpcId }: Incoming): Call {
  const { secrets } = run;
  const { method, headers, transport } = subject;
  learnHeaders(headers, secrets);
  const scope = secrets.policy.scopeOf(subject.path ?? method);
  const body =
    read?.stored ??
    (content && bodyFields(content, headerValue(headers, 'content-type'), scope, run));

  const route = run.observer.route(subject, content);
  const { session } = route.attributionHints;
  const { attempt, directory, attribution } = run.placement.ofRequest(route.attributionHints);
  run.placement.placed(route.attributionHints, attempt);
  const takesAll = attempt !== undefined && attempt === run.attempts.taking(undefined)?.id;
  const label = route.label(directory, takesAll);
  subject.label = label;
  subject.directory = directory;
  subject.session = session;
  const claim = run.arming.pick(subject, attempt);

  const exchange = ++run.lastExchange;
  // Before the headers and facts, which may quote a secret that the URL marks.
  const url = redactTarget(target, secrets, label !== undefined);
  const { facts = {}, factProblems } = route.requestFacts();
  const entry: EntryOf<'request'> = {
    type: 'request',
    attempt,
    exchange,
    label,
    method,
    url,
    lateMs: label === undefined ? undefined : run.pauses.lateness(),
    directory,
    session,
    attribution,
    facts,
    factProblems,
    headers: run.storesBodies && !transport ? redactHeaders(headers, secrets) : undefined,
  };
  if (read) {
    entry.readMs = read.readMs;
    // The client began to wait that much earlier.
    if (label !== undefined) entry.lateMs = Math.ceil((entry.lateMs ?? 0) + read.readMs);
  }
  if (transport) {
    const { connection, direction } = subject;
    Object.assign(entry, {
      transport,
      connection,
      direction,
      rpcId: mapTexts(rpcId, (id) => secrets.scrub(id)),
    });
  }
  const { seq, t } = run.journal.append(body ? Object.assign(entry, body) : entry, read?.bulk);
  const startLine = run.attempts.open.get(attempt ?? '')?.log.start.seq ?? 0;
  if (since !== undefined && since < startLine && (label !== undefined || claim)) {
    const reason = 'this request began before the attempt did, and got its line only with its body';
    run.gaps.raise(attempt, { about: 'all', line: seq, reason });
  }
  const ids = {
    transport,
    attempt,
    exchange,
    label,
    session,
    path: subject.path && splitTarget(url).path,
  };
  const request = { seq, t, method, url, attribution };
  return new Call(run, { subject, route, scope, request, ids, claim });
}

/** A connection that carries messages though no request opened it. It has a number, and no lines of its own. */
export function openChannel(run: Run, transport: string): Call {
  const exchange = ++run.lastExchange;
  const unnamed = { label: undefined, directory: undefined, session: undefined, body: undefined };
  const subject = {
    ...unnamed,
    method: '',
    query: '',
    headers: [],
    transport,
    connection: exchange,
  };
  return new Call(run, {
    subject,
    route: run.observer.route(subject, undefined),
    scope: run.secrets.policy.scopeOf(''),
    request: { seq: run.journal.seq, t: run.journal.now(), method: '', url: '' },
    ids: { transport, exchange },
    claim: undefined,
  });
}
