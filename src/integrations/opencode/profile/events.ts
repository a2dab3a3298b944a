import type { Sessions } from '../../../engine/attempts/sessions.js';
import type { Meaning } from '../../../engine/profile.js';
import { normaliseDirectory } from '../../../model/directory.js';
import { dig, digText } from '../../../model/json.js';
import type { Facts } from '../../../model/summary.js';
import { asSessionId } from './routes.js';
import { TURN_ENDINGS, TURN_STARTED } from './vocabulary.js';

const kinds = new Map<string | undefined, string>([
  [TURN_STARTED, 'turn-start'],
  ['session.text.started', 'text'],
  ['session.text.delta', 'text'],
  ...TURN_ENDINGS.map((event) => [event, 'turn-end'] as const),
]);

const UNKNOWN_DEPTH = { depth: 'the start of its root session was not seen' };

/** Reads an event's type, session and directory. */
export function eventFacts(json: unknown): Meaning {
  const directory = digText(json, 'location', 'directory');
  return {
    event: digText(json, 'type'),
    session: asSessionId(
      digText(json, 'data', 'sessionID') ?? digText(json, 'data', 'form', 'sessionID'),
    ),
    directory: directory ? normaliseDirectory(directory) : undefined,
  };
}

export function learnFromEvent(meaning: Meaning, json: unknown, sessions: Sessions): void {
  const { event, session, directory } = meaning;
  if (event === 'session.moved' || event === 'session.next.moved') {
    // The top-level location of a move event is the old directory. The new one is in `data`.
    sessions.learn(session, {
      directory: digText(json, 'data', 'location', 'directory') ?? directory,
    });
  } else if (event === 'session.created') {
    // OpenCode 1.x also serves this stream, and describes the new session inside `info`.
    const info = dig(json, 'data', 'info') ?? dig(json, 'data');
    sessions.learn(session, {
      directory: digText(info, 'location', 'directory') ?? digText(info, 'directory') ?? directory,
      parent: digText(info, 'parentID') ?? null,
    });
  } else if (event === 'session.forked') {
    // Here `parentID` is the session that was copied. A fork has no parent, and stays in the same
    // directory.
    const source = sessions.directoryOf(digText(json, 'data', 'parentID'));
    sessions.learn(session, { directory: directory ?? source, parent: null });
  } else if (sessions.directoryOf(session) === undefined) {
    // Other events can arrive after a move and still name the old directory, so they never replace
    // a directory that we know.
    sessions.learn(session, { directory });
  }
}

/**
 * Reads the type of an inbox item. For a subagent's report, it also reads which child session sent
 * it and how that child ended.
 */
function inboxFacts(json: unknown): Facts {
  const item = dig(json, 'data', 'item');
  const report = dig(item, 'payload', 'metadata');
  const facts = {
    item: digText(item, 'type'),
    child: digText(report, 'childID'),
    state: digText(report, 'state'),
  };
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}

/** Adds the facts `depth` and `parent`, which say where a session is among its subagents. */
export function addLineage(meaning: Meaning, sessions: Sessions): Meaning {
  if (meaning.session === undefined) return meaning;
  const { depth, parent, isCertain } = sessions.lineageOf(meaning.session);
  meaning.facts = parent ? { depth, parent, ...meaning.facts } : { depth, ...meaning.facts };
  if (!isCertain) meaning.factProblems = UNKNOWN_DEPTH;
  return meaning;
}

export function addKind(meaning: Meaning, json: unknown): Meaning {
  meaning.kind = kinds.get(meaning.event);
  if (meaning.kind === 'turn-end') meaning.facts = { outcome: meaning.event?.split('.').at(-1) };
  if (meaning.event === 'session.text.started') meaning.facts = { begins: true };
  if (meaning.event === 'session.inbox.enqueued') meaning.facts = inboxFacts(json);
  return meaning;
}
