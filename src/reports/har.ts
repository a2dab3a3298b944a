import { bodiesAsSent } from '../capture/body-source.js';
import { ExchangeGatherer } from '../capture/exchanges.js';
import { readRecords, type CaptureFile } from '../capture/reader.js';
import type { JsonObject } from '../model/json.js';
import { limits } from '../model/limits.js';
import { version } from '../model/package.js';
import type { CaptureLine, RecordOf } from '../model/records.js';
import { harEntry, harNotifications, type Notifications } from './har-entries.js';

function withBodiesAsSent(record: CaptureLine, line: string): CaptureLine {
  return Object.assign(record, bodiesAsSent(record, line));
}

/** What goes before a request's recorded path. A named upstream's paths are recorded whole. */
function baseOf({ upstream }: RecordOf<'request'>, start: RecordOf<'run.start'> | undefined): URL {
  const named = start?.upstreams?.find(({ name }) => name === upstream);
  const url = named?.url ?? start?.upstream ?? '';
  if (!/^https?:/.test(url)) return new URL('http://upstream.invalid');
  const base = new URL(url.replace(/\/\/[^/]*@/, '//'));
  return named ? new URL(base.origin) : base;
}

/** An entry keeps a limited number of messages, but always keeps the injected ones. */
function isPastLimit({ injected }: RecordOf<'message'>, kept: unknown[] = []): boolean {
  return !injected && kept.length >= limits.harMessages;
}

/**
 * Groups notifications by attempt as well as connection, since one connection can span many
 * attempts.
 */
class NotificationGroups {
  #byAttempt = new Map<string | undefined, Map<number, Notifications>>();

  add(message: RecordOf<'message'>): void {
    const channels = this.#byAttempt.get(message.attempt) ?? new Map<number, Notifications>();
    this.#byAttempt.set(message.attempt, channels);
    const kept = channels.get(message.exchange);
    if (!kept) channels.set(message.exchange, [message]);
    else if (!isPastLimit(message, kept)) kept.push(message);
  }

  take(attempt: string | undefined): Notifications[] {
    const channels = this.#byAttempt.get(attempt);
    this.#byAttempt.delete(attempt);
    return [...(channels?.values() ?? [])];
  }

  takeAll(): Notifications[] {
    return [...this.#byAttempt.keys()].flatMap((attempt) => this.take(attempt));
  }
}

/**
 * Writes a capture as HAR 1.2. Each attempt is a page, and entries are in the order that they
 * ended.
 */
export async function* harExport(capture: CaptureFile, comment?: string): AsyncGenerator<string> {
  const gatherer = new ExchangeGatherer();
  const channels = new NotificationGroups();
  const pages: JsonObject[] = [];
  let start: RecordOf<'run.start'> | undefined;
  let text = `{"log":{"version":"1.2",${comment ? `"comment":${JSON.stringify(comment)},` : ''}"creator":${JSON.stringify({ name: 'faultline', version })},"entries":[`;
  let separator = '\n';
  const add = (entry: JsonObject): void => {
    text += separator + JSON.stringify(entry);
    separator = ',\n';
  };
  for await (const records of readRecords(capture, undefined, withBodiesAsSent)) {
    for (const record of records) {
      if (record.type === 'run.start') start = record;
      if (record.type === 'attempt.start') {
        const title = [record.attempt, record.scenario?.id, record.side].filter(Boolean).join(' ');
        pages.push({ startedDateTime: record.time, id: record.attempt, title, pageTimings: {} });
      }
      if (record.type === 'attempt.end')
        for (const each of channels.take(record.attempt)) add(harNotifications(each, capture.name));
      if (record.type === 'message') {
        if (record.transport) channels.add(record);
        else if (isPastLimit(record, gatherer.open.get(record.exchange)?.messages)) continue;
      }
      const ended = gatherer.add(record);
      if (ended) add(harEntry(ended, baseOf(ended.request, start), capture.name));
    }
    yield text;
    text = '';
  }
  for (const each of gatherer.open.values())
    add(harEntry(each, baseOf(each.request, start), capture.name));
  for (const each of channels.takeAll()) add(harNotifications(each, capture.name));
  yield `${text}\n],"pages":${JSON.stringify(pages)}}}\n`;
}
