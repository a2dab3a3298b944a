import { z } from 'zod';
import type { Manifest as AnyManifest } from '../../../model/records.js';
import type { LabelTraits, Vocabulary } from '../../../model/vocabulary.js';
import { v1Labels } from './v1/routes.js';

declare module '../../../model/summary.js' {
  interface Facts {
    skills?: string[];
    commands?: string[];
    models?: number;
    text?: string;
    delivery?: string | null;
    files?: string[];
    name?: string;
  }
}

export type Manifest = AnyManifest & { opencodeVersion?: string | null };

export const TURN_STARTED = 'session.execution.started';
export const TURN_ENDINGS: readonly string[] = [
  'session.execution.succeeded',
  'session.execution.interrupted',
  'session.execution.failed',
];

const modelRead = { replyFacts: ['models'], warms: true };

const labels: LabelTraits[] = [
  {
    id: 'S',
    numbered: true,
    replyFacts: ['skills'],
    list: 'skills',
    incidental: true,
    warms: true,
  },
  { id: 'M', ...modelRead },
  { id: 'M:extra', ...modelRead, background: true, setUp: 'always' },
  { id: 'M:post-turn', ...modelRead, background: true, setUp: 'afterwards' },
  { id: 'M:setup', ...modelRead, background: true, setUp: 'always' },
  {
    id: 'P',
    facts: ['text', 'skills', 'delivery', 'files'],
    submits: true,
    list: 'skills',
    suffix: 'delivery',
    text: 'text',
    attachments: 'files',
  },
  { id: 'command', facts: ['name', 'text', 'skills'], submits: true, list: 'skills' },
  { id: 'compact', submits: true },
  {
    id: 'command-list',
    replyFacts: ['commands'],
    list: 'commands',
    background: true,
    warms: true,
    setUp: 'always',
  },
  { id: 'interrupt', background: true },
  { id: 'events', background: true, stream: true },
  ...v1Labels,
];

/**
 * A capture that names no profile is read with this vocabulary. So the meaning of an entry must
 * never change, or old captures would get different verdicts.
 */
export const vocabulary: Vocabulary = {
  name: 'opencode',
  title: 'OpenCode',
  labels,
  kinds: [
    { id: 'turn-start' },
    { id: 'text', facts: ['begins'] },
    { id: 'turn-end', facts: ['outcome'] },
  ],
  messageFacts: ['depth', 'parent', 'item', 'child', 'state'],
  shorthand: { skills: 'list', delivery: 'fact', name: 'fact' },
  turn: { starts: ['turn-start', TURN_STARTED], ends: ['turn-end', ...TURN_ENDINGS] },
  backlog: {
    queues: { delivery: 'queue' },
    adds: ['session.inbox.enqueued'],
    removes: ['session.inbox.delivered', 'session.inbox.cancelled'],
    spawns: ['session.created'],
  },
  about: [
    { key: 't3Commit', title: 'T3 commit' },
    { key: 'opencodeVersion', title: 'OpenCode version', learned: true },
    { key: 'model', title: 'Model' },
  ],
  needsDirectory: true,
  resolution: { from: 'S1', to: 'P' },
  timed: { label: 'M', field: 'modelReadMs' },
  legend: 'P(-) is a prompt with no skills.',
};

export const shorthand: z.ZodRawShape = {
  skills: z.array(z.string()).describe('Exactly these IDs, in this order').optional(),
  delivery: z.enum(['steer', 'queue']).nullable().optional(),
  name: z.string().describe("A command's name").optional(),
};
