import { mapTexts } from '../model/json.js';
import type { EntryOf } from '../model/records.js';
import { learnHeaders, redactHeaders } from '../redaction/headers.js';
import { redactTarget } from '../redaction/index.js';
import type { Subject } from '../rules/matcher.js';
import { splitTarget } from '../wire/http.js';
import type { Inspection } from './bodies/inspect.js';
import { Call, type CallContext } from './call.js';
import type { RunContext } from './context.js';
import type { Endpoint } from './endpoint.js';

export type BeginContext = CallContext &
  RunContext<'attempts' | 'placement' | 'nextExchangeNumber' | 'observed'>;

/** A request as its transport hands it over. */
export interface Incoming {
  endpoint: Endpoint;
  /** What rules match against. `begin` fills in its upstream, label, directory and session. */
  subject: Subject;
  /** The path and query, exactly as the client sent them. */
  target: string;
  /** Set by `inspectRequest`, if the line waited for the body. */
  inspection?: Inspection;
  /** Set by `awaitBody`: the last line that was written before the request began to arrive. */
  since?: number;
  rpcId?: string | number;
}

/**
 * Finds a request's attempt and label, picks a rule for it, and appends its `request` line. This is one
 * synchronous step, so rules count requests in the order of their lines.
 */
export function begin(run: BeginContext, incoming: Incoming): Call {
  const { secrets } = run;
  const { subject, target, inspection, since, rpcId } = incoming;
  const { method, headers, transport } = subject;
  const endpoint = run.observed(incoming.endpoint);
  const { name: upstream, observer, profile } = endpoint;
  learnHeaders(headers, secrets);
  const scope = profile.privacy.scopeOf(subject.path ?? method);
  const body = inspection?.body?.fields();

  const route = observer.route(subject, inspection?.body?.content);
  const { session } = route.attributionHints;
  const { attempt, directory, attribution, cleanUp } = run.placement.ofRequest(
    route.attributionHints,
  );
  run.placement.placed(route.attributionHints, attempt);
  const takesAll = attempt !== undefined && attempt === run.attempts.taking(undefined)?.id;
  const label = route.label(directory, takesAll);
  subject.upstream = upstream;
  subject.label = label;
  subject.directory = directory;
  subject.session = session;
  const claim = cleanUp ? undefined : run.arming.pick(subject, attempt, profile.vocabulary);

  const exchange = run.nextExchangeNumber();
  // Redact the URL first, because the headers and facts may quote a secret from it.
  const url = redactTarget(target, secrets, label !== undefined);
  const { facts = {}, factProblems } = route.requestFacts();
  const entry: EntryOf<'request'> = {
    type: 'request',
    upstream,
    attempt,
    cleanUp,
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
  if (inspection?.readMs !== undefined) {
    entry.readMs = inspection.readMs;
    // The client started waiting before this line, by the time that its body took to inspect.
    if (label !== undefined) entry.lateMs = Math.ceil((entry.lateMs ?? 0) + inspection.readMs);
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
  const { seq, t } = run.journal.append(
    body ? Object.assign(entry, body) : entry,
    inspection?.largeFields,
  );
  const startLine = run.attempts.open.get(attempt ?? '')?.log.start.seq ?? 0;
  if (since !== undefined && since < startLine && (label !== undefined || claim)) {
    const reason = 'this request began before the attempt did, and got its line only with its body';
    run.gaps.raise(attempt, { about: 'all', line: seq, reason });
  }
  const ids = {
    transport,
    upstream,
    attempt,
    cleanUp,
    exchange,
    label,
    session,
    path: subject.path && splitTarget(url).path,
  };
  const request = { seq, t, method, url, attribution };
  return new Call(run, { endpoint, subject, route, scope, request, ids, claim });
}

/**
 * Makes a call for a connection that carries messages although no request opened it, such as an agent's
 * stdio. It has an exchange number, but no `request` or `response` line.
 */
export function openChannel(run: BeginContext, endpoint: Endpoint, transport: string): Call {
  const observed = run.observed(endpoint);
  const exchange = run.nextExchangeNumber();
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
    endpoint: observed,
    subject,
    route: observed.observer.route(subject, undefined),
    scope: endpoint.profile.privacy.scopeOf(''),
    request: { seq: run.journal.seq, t: run.journal.now(), method: '', url: '' },
    ids: { transport, upstream: endpoint.name, exchange },
    claim: undefined,
  });
}
