// The request gets no reply at all: its connection breaks, or stays silent.
import { manyTimes, type StepFault } from './fault.js';

export const reset: StepFault = {
  on: 'step',
  name: 'reset',
  category: 'broken-connection',
  describe: (request) => `${request} is reset`,
  rule: () => ({ action: 'reset' }),
  priority: () => 50,
  onEveryRpcCall: true,
};

export const resets: StepFault = {
  ...reset,
  name: 'resets',
  describe: (request) => `${request} keeps being reset`,
  appliesTo: ({ isRepresentative }) => isRepresentative,
  rule: (site) => ({ action: 'reset', times: manyTimes(site) }),
  priority: () => 60,
  repeats: reset,
};

export const lostReply: StepFault = {
  on: 'step',
  name: 'lost-reply',
  category: 'broken-connection',
  describe: (request) => `${request} loses its reply after the upstream has acted`,
  // For a read, losing the reply is no different from a reset.
  appliesTo: ({ target }) => target.hasSideEffects,
  // On stdio a reset would end the agent, so the reply is withheld instead.
  rule: ({ target }) => ({
    action: target.isStdio ? 'hold-until-timeout' : 'reset',
    stage: 'response',
  }),
  priority: ({ target }) => (target.isWrite ? 0 : 50),
  onEveryRpcCall: true,
  alsoOnLaterRequests: true,
  alsoOnRetry: true,
};

export const noAnswer: StepFault = {
  on: 'step',
  name: 'no-answer',
  category: 'no-reply',
  describe: (request) => `${request} gets no answer`,
  appliesTo: ({ target }) => !target.isUpkeep,
  // An HTTP request with side effects reaches the upstream first, so that a retry repeats them.
  rule: ({ target }) => ({
    action: 'hold-until-timeout',
    ...(target.hasSideEffects && !target.isStdio && { stage: 'response' }),
  }),
  priority: ({ target }) => (target.hasSideEffects ? 10 : 20),
  onEveryRpcCall: true,
  alsoOnLaterRequests: true,
  alsoOnRetry: true,
};

/** A server that is slow once is often slow again, and a retry may lack the first try's timeout. */
export const noAnswers: StepFault = {
  on: 'step',
  name: 'no-answers',
  category: 'no-reply',
  describe: (request) => `${request} gets no answer up to three times in a row`,
  appliesTo: ({ target }) => !target.hasSideEffects,
  rule: () => ({ action: 'hold-until-timeout', times: 3 }),
  priority: () => 35,
  repeats: noAnswer,
};
