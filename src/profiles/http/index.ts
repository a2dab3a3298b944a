/**
 * The `http` profile suits any service, and needs no configuration.
 *
 * Every request is a step. Its name is its method and path with the IDs folded, such as
 * `GET /users/*` (step-names.ts). Some kinds of traffic say more than that, and each has a file in
 * apis/. For example, apis/graphql.ts names a request after its operation, and knows that only a
 * mutation is a write.
 *
 * For each request, route.ts asks the APIs in turn whether they recognise it. What they know is
 * recorded as the step's facts and its messages' kinds, so `explore` needs only the capture
 * (model/apis.ts).
 */
import type { Profile } from '../../engine/profile.js';
import { PLAIN_POLICY } from '../../redaction/policy.js';
import { apis } from './apis/index.js';
import { HttpRoute } from './route.js';
import { StepNames, whyNeverAName } from './step-names.js';

const facts = ['api', 'write', 'oneWay'];

export const http: Profile = {
  vocabulary: {
    name: 'http',
    title: 'http',
    labels: apis.flatMap(({ labels = [] }) => labels.map((label) => ({ ...label, facts }))),
    otherLabels: { id: '', facts },
    kinds: [
      { id: 'text' },
      { id: 'tool-call' },
      { id: 'finish', facts: ['reason'] },
      { id: 'done' },
      { id: 'error' },
      { id: 'heartbeat' },
    ],
    apis: apis.map(({ traits }) => traits),
  },
  privacy: PLAIN_POLICY,
  ruleFiles: [],
  labelProblem: whyNeverAName,
  observe({ secrets }) {
    const state = { names: new StepNames(secrets), recognisers: apis.map((api) => api.observe()) };
    return { route: (subject, body) => new HttpRoute(subject, body, state) };
  },
};
