import type { Profile } from '../../../engine/profile.js';
import { packagePath } from '../../../model/package.js';
import { OpenCodeRequest } from './request.js';
import { privacy } from './secrets.js';
import { Turns } from './turns.js';
import { EventReader } from './v1/events.js';
import { V1Request } from './v1/request.js';
import { endpointOf } from './v1/routes.js';
import { shorthand, vocabulary } from './vocabulary.js';

export const openCode: Profile = {
  vocabulary,
  shorthand,
  privacy,
  ruleFiles: [packagePath('rules')],
  predatesKinds: true,
  exampleRule: 'fail-s2',
  observe(known) {
    const turns = new Turns(known);
    const events = new EventReader(known.sessions);
    return {
      turns,
      // The path tells the generation: all of 2.x is under /api.
      route(subject) {
        const endpoint = endpointOf(subject.method, subject.path ?? '');
        return endpoint
          ? new V1Request(subject, endpoint, known, events)
          : new OpenCodeRequest(subject, known, turns);
      },
    };
  },
};
