import type { Profile } from '../../engine/profile.js';
import { packagePath } from '../../model/package.js';
import { OpenCodeRequest } from './request.js';
import { privacy } from './secrets.js';
import { Turns } from './turns.js';
import { shorthand, vocabulary } from './vocabulary.js';

export const openCode: Profile = {
  vocabulary,
  shorthand,
  privacy,
  ruleFiles: [packagePath('rules')],
  predatesKinds: true,
  exampleRule: 'fail-s2',
  observe(known) {
    const turns = new Turns();
    return { turns, route: (subject) => new OpenCodeRequest(subject, known, turns) };
  },
};
