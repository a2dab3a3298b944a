import fc from 'fast-check';
import t from 'tap';
import { StepNames, whyNeverAName } from '../dist/profiles/http/step-names.js';
import { Secrets } from '../dist/redaction/secrets.js';
import { holds } from './support/random.js';

const segment = fc.oneof(
  fc.constantFrom('users', 'v1beta', 'oauth2', 'ch_1', '*', 'g-2.5:generateContent', ''),
  fc.string({ unit: fc.constantFrom(...'abf19_-.:%*é') }),
  fc.uuid(),
);

t.test('a rule may use any name that a request was given', async (t) => {
  const property = fc.property(fc.array(segment, { maxLength: 80, size: 'max' }), (segments) => {
    const request = { method: 'GET', path: `/${segments.join('/')}`, query: '' };
    const name = new StepNames(new Secrets()).nameOf(request, undefined);
    return /^[ -~]{1,200}$/.test(name) && whyNeverAName(name) === undefined;
  });
  await holds(t, 'the name is printable, short and accepted', property, 500);
});
