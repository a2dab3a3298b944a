/**
 * The profile for OpenCode's HTTP API. The files in this folder read 2.x, and those in `v1/` read
 * 1.x.
 *
 * For each request, `routes.ts` finds which API operation it is and `request.ts` answers the
 * engine's questions about it. Take a 2.x turn in which the client lists skills, lists models,
 * lists skills again and sends a prompt:
 *
 * - `turn-labels.ts` labels the four requests `S1`, `M`, `S2` and `P`, by their order in the turn.
 * - `directory.ts` finds the project directory, which decides the attempt that they belong to.
 * - `facts.ts` extracts what scenarios can check, such as the skills in a list or a prompt.
 * - `events.ts` then reads the event stream, to find where the turn starts and ends.
 *
 * `errors.ts` gives injected failures the bodies that OpenCode would send, `secrets.ts` says where
 * credentials appear, and `vocabulary.ts` declares the labels for verdicts and reports.
 */
import type { Profile } from '../../../engine/profile.js';
import { packagePath } from '../../../model/package.js';
import { V2Request } from './request.js';
import { privacy } from './secrets.js';
import { TurnLabels } from './turn-labels.js';
import { EventReader } from './v1/events.js';
import { V1Request } from './v1/request.js';
import { operationOf } from './v1/routes.js';
import { shorthand, vocabulary } from './vocabulary.js';

export const openCode: Profile = {
  vocabulary,
  shorthand,
  privacy,
  ruleFiles: [packagePath('rules')],
  predatesKinds: true,
  exampleRule: 'fail-s2',
  observe(known) {
    const turns = new TurnLabels(known);
    const events = new EventReader(known.sessions);
    return {
      turns,
      // Every 2.x route is under /api. 1.x serves an early form of some of those routes too, and
      // they are read as 2.x.
      route(subject) {
        const operation = operationOf(subject.method, subject.path ?? '');
        return operation
          ? new V1Request(subject, operation, known, events)
          : new V2Request(subject, known, turns);
      },
    };
  },
};
