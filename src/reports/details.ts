// The titled facts under a failure or a finding. They are plain text, and each format lays them out.
import { formatDuration } from '../model/duration.js';
import { INJECTED } from '../model/records.js';
import { printable } from '../model/text.js';
import { REDACTED } from '../redaction/names.js';
import { escapeHtml } from '../timeline/page.js';
import {
  MAX_LENGTH_OF_ALL_NOTES,
  type ClientActivity,
  type NamedRequest,
  type ReportedFault,
  type ReportedRequest,
  type ReportedStatus,
} from './client-activity.js';
import { fenced, plain } from './markdown-text.js';

export interface Detail {
  title: string;
  text: string;
  /** Both kinds keep their line breaks. A command must also survive being copied and pasted. */
  kind?: 'output' | 'command';
}

function statusText(reported: ReportedStatus): string {
  const { status, clientStatus, error, exitCode, signal, line } = reported;
  const parts = [
    status,
    clientStatus && `its own status is "${clientStatus}"`,
    exitCode !== undefined && `exit code ${exitCode}`,
    signal && `signal ${signal}`,
    error && `with the error "${error}"`,
  ];
  return `${parts.filter(Boolean).join(', ')} (L${line})`;
}

/** For example, "login, which is POST /sessions (L12)". */
function namedRequestText({ line, upstream, label, method, path }: NamedRequest): string {
  const sent = `${method} ${path}`.trim();
  const name = label && label !== sent ? `${label}, which is ` : '';
  return `${name}${sent}${upstream ? ` to ${upstream}` : ''} (L${line})`;
}

function faultText({ line, rule, action, event, kind, request }: ReportedFault): string {
  const profileName = kind && kind !== event ? ` (${kind})` : '';
  const message = event ? `the event ${event}${profileName}` : `a message${profileName}`;
  const place = [event !== undefined && message, request && namedRequestText(request)];
  return `L${line} ${action}, by the rule ${rule}, on ${place.filter(Boolean).join(' of ')}`;
}

function faultLines({ faults, moreFaults }: ClientActivity): string[] {
  return [...faults.map(faultText), ...(moreFaults > 0 ? [`and ${moreFaults} more`] : [])];
}

function labelDetails({ labels, faults }: ClientActivity): Detail[] {
  const others = labels.filter(({ label }) => !faults.some((it) => it.request?.label === label));
  const text = others.map(namedRequestText).join('; ');
  return text ? [{ title: 'Labels', text }] : [];
}

function eventLines({ events = [] }: ClientActivity): string[] {
  return events.map(({ line, text, action, delivered }) => {
    const marks = [delivered === false && 'not delivered', action && `${INJECTED} (${action})`];
    return [`L${line} ${text}`, ...marks].filter(Boolean).join(', ');
  });
}

function noteLines({ notes, notesLeftOut }: ClientActivity): string[] {
  const lines = notes.map(({ line, text }) => `L${line} ${text}`);
  if (!notesLeftOut) return lines;
  const gap = `(${notesLeftOut.count} left out, to stay within ${MAX_LENGTH_OF_ALL_NOTES} characters)`;
  return lines.toSpliced(notesLeftOut.index, 0, gap);
}

/** What happened after the attempt is not what the client met in it. */
function endingOf({ status, outcome = 'no end', atEnd }: ReportedRequest): unknown[] {
  if (atEnd === 'unanswered') return ['no answer before the attempt ended'];
  if (atEnd === 'open') return [status, 'still open when the attempt ended'];
  return [status, outcome !== 'complete' && outcome];
}

function requestText(request: ReportedRequest): string {
  const { line, afterMs, upstream, method, url, injected } = request;
  const ending = [...endingOf(request), injected && INJECTED].filter(Boolean);
  const sent = [upstream && `${upstream}:`, method, url].filter(Boolean).join(' ');
  return `L${line} +${formatDuration(afterMs)} ${sent} -> ${ending.join(', ') || 'answered'}`;
}

function requestsDetail({ requestsAfterFault, moreRequests, faultLine }: ClientActivity): Detail {
  const title = 'Requests after the fault';
  if (requestsAfterFault.length === 0)
    return { title, text: `None. The fault is at L${faultLine}.` };
  const more = moreRequests > 0 ? [`and ${moreRequests} more`] : [];
  return {
    title,
    text: [...requestsAfterFault.map(requestText), ...more].join('\n'),
    kind: 'output',
  };
}

export function activityDetails(activity: ClientActivity | undefined): Detail[] {
  if (!activity) return [];
  const { outcome, statuses, stdout, stderr, faultLine } = activity;
  const output = (title: string, text: string | undefined): Detail[] =>
    text ? [{ title, text, kind: 'output' }] : [];
  return [
    ...output('Where the fault hit', faultLines(activity).join('\n')),
    ...labelDetails(activity),
    ...(outcome ? [{ title: 'How the client ended', text: statusText(outcome) }] : []),
    ...statuses.map((each) => ({ title: `The note ${each.note}`, text: statusText(each) })),
    // A command's result is its stdout, so that would be said twice.
    ...(stdout ? output('Its stdout', stdout) : output('What it showed its user', outcome?.text)),
    ...(outcome && !outcome.text && !stdout
      ? [{ title: 'What it showed its user', text: 'No text.' }]
      : []),
    ...output('Its own events', eventLines(activity).join('\n')),
    ...output("The attempt's notes", noteLines(activity).join('\n')),
    ...output('Its stderr', stderr),
    ...(faultLine === undefined ? [] : [requestsDetail(activity)]),
  ];
}

export function commandDetails(command: string | undefined): Detail[] {
  if (!command) return [];
  const reminder = {
    title: 'Before you run it',
    text: `Put the credential back in place of ${REDACTED}.`,
  };
  return [
    { title: 'To repeat it', text: command, kind: 'command' },
    ...(command.includes(REDACTED) ? [reminder] : []),
  ];
}

const linesOf = (text: string): string[] => text.replaceAll('\t', '  ').split('\n').map(printable);

/** No character is escaped. The fence is longer than any run of backticks, so none can close it. */
function commandBlock(command: string): string {
  const runs = command.match(/`+/g) ?? [];
  const fence = '`'.repeat(Math.max(2, ...runs.map(({ length }) => length)) + 1);
  return `${fence}sh\n${linesOf(command).join('\n')}\n${fence}\n`;
}

/** A bulleted list. */
export function detailsAsMarkdown(details: Detail[]): string {
  const items = details.map(({ title, text, kind }) => {
    if (!kind) return `- ${plain(title)}: ${plain(text)}\n`;
    const block = kind === 'command' ? commandBlock(text) : fenced(linesOf(text));
    return `- ${plain(title)}:\n${block.replace(/^(?=.)/gm, '  ')}`;
  });
  return items.join('');
}

/** The terms and definitions of a `<dl>`. */
export function detailsAsHtml(details: Detail[]): string {
  const items = details.map(({ title, text, kind }) => {
    const safe = escapeHtml(linesOf(text).join('\n'));
    return `<dt>${escapeHtml(title)}</dt><dd>${kind ? `<pre class="${kind}">${safe}</pre>` : safe}</dd>`;
  });
  return items.join('');
}

export function detailsAsLines(details: Detail[]): string[] {
  return details.flatMap(({ title, text, kind }) =>
    kind ? [`${title}:`, ...linesOf(text).map((line) => `  ${line}`)] : `${title}: ${text}`,
  );
}
