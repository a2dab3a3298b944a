// A stream goes wrong at one of its events.
import type { EventFault, EventSite } from './fault.js';

const HEARTBEAT_MS = 250;
const LONGEST_DELAY_MS = 1000;

/** Stdio has no connection to reset or to end cleanly, and an upload has no reply to end. */
const isInHttpReply = ({ reply, target }: EventSite): boolean =>
  reply !== undefined && target.match.direction === undefined;

export const cut: EventFault = {
  on: 'event',
  name: 'cut',
  category: 'broken-body',
  describe: (stream, event) => `${stream} is cut before ${event}`,
  appliesTo: ({ isEndless, isTurningPoint }) => isEndless || isTurningPoint,
  rule: () => ({ action: 'cut' }),
  priority: ({ isMain }) => (isMain ? 14 : 16),
};

export const streamReset: EventFault = {
  on: 'event',
  name: 'stream-reset',
  category: 'broken-body',
  describe: (stream, event) => `${stream} is reset before ${event}`,
  appliesTo: (site) => site.isMain && isInHttpReply(site),
  rule: () => ({ action: 'cut', ending: 'reset' }),
  priority: () => 42,
};

export const earlyEnd: EventFault = {
  on: 'event',
  name: 'early-end',
  category: 'short-body',
  describe: (stream, event) => `${stream} ends cleanly before ${event}`,
  appliesTo: (site) => (site.isEndless ? site.isMain : site.isTurningPoint) && isInHttpReply(site),
  rule: () => ({ action: 'cut', ending: 'clean' }),
  priority: ({ isMain }) => (isMain ? 12 : 34),
  looksLikeValidReply: ({ isEndless, reply }) => !isEndless && !reply?.hasFinalMarker,
};

export const errorEvent: EventFault = {
  on: 'event',
  name: 'error-event',
  category: 'error-event',
  describe: (stream, event) => `${stream} sends the service's error event after ${event}`,
  appliesTo: ({ isMain, isFirst, step }) =>
    (isMain || isFirst) && step?.api?.streamError !== undefined,
  rule: ({ step, count }) => ({
    action: 'inject',
    // It goes after the event, so hit one sooner than the other faults to leave some content unsent.
    skip: Math.max(0, Math.floor(count / 2) - 1),
    event: step?.api?.streamError?.event,
    data: step?.api?.streamError?.data,
    ending: 'clean',
  }),
  priority: ({ isMain }) => (isMain ? 18 : 48),
};

export const stall: EventFault = {
  on: 'event',
  name: 'stall',
  category: 'silent-body',
  describe: (stream, event) => `${stream} stalls before ${event}`,
  // Stalls are slow to try and look alike to a client. `headers-only` covers the start of a reply.
  appliesTo: ({ isMain, isFirst, isEndless }) => isMain || (isFirst && isEndless),
  rule: () => ({ action: 'stall' }),
  priority: () => 22,
};

/** Finds an idle timeout that any byte restarts. */
export const heartbeats: EventFault = {
  on: 'event',
  name: 'heartbeats',
  category: 'heartbeats',
  describe: (stream, event) => `${stream} sends only heartbeats in place of ${event} and the rest`,
  // A subscription that has nothing to say is healthy, so a client is right to keep waiting on it.
  appliesTo: ({ isMain, isEndless, reply }) => isMain && !isEndless && reply?.isSse === true,
  rule: ({ step }) => ({ action: 'stall', heartbeat: HEARTBEAT_MS, ...step?.api?.heartbeat }),
  priority: () => 36,
};

/** The event does arrive, but other traffic may overtake it. */
export const delay: EventFault = {
  on: 'event',
  name: 'delay',
  category: 'changed-content',
  describe: (stream, event) => `${stream} is late with ${event}`,
  // A client that reads one reply to its end has nothing for a late event to race with.
  appliesTo: ({ isEndless }) => isEndless,
  // The delay stays well inside the patience, so that it cannot make a client look stuck.
  rule: ({ patienceMs }) => ({
    action: 'delay',
    duration: Math.ceil(Math.min(LONGEST_DELAY_MS, patienceMs / 4)),
  }),
  priority: () => 55,
};

export const lost: EventFault = {
  on: 'event',
  name: 'lost',
  category: 'changed-content',
  describe: (stream, event) => `${stream} loses ${event}`,
  rule: () => ({ action: 'drop' }),
  priority: () => 70,
  impossibleOnIntactConnection: true,
};

export const doubled: EventFault = {
  on: 'event',
  name: 'doubled',
  category: 'changed-content',
  describe: (stream, event) => `${stream} doubles ${event}`,
  rule: () => ({ action: 'duplicate' }),
  priority: () => 75,
  impossibleOnIntactConnection: true,
};
