import fc from 'fast-check';
import t from 'tap';
import { parseJson } from '../dist/model/json.js';
import { isShallowJson } from '../dist/wire/json-pattern.js';

const SEEDED = { seed: 1, numRuns: 3000 };
const documents = fc
  .tuple(fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }), fc.constantFrom('', ' ', '\t'))
  .map(([value, indent]) => JSON.stringify(value, undefined, indent));
const PIECES = ['', ...'[]{},:"\\ \n\0\u00a0-+.0eEu'.split(''), ', ', '1', '""', 'null', '"a":'];
const damaged = fc
  .tuple(documents, fc.nat(), fc.nat(2), fc.constantFrom(...PIECES))
  .map(([text, place, removed, piece]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + piece + text.slice(at + removed);
  });
const jumbles = fc.array(fc.constantFrom(...PIECES), { maxLength: 7 }).map((all) => all.join(''));

t.test('the pattern and JSON.parse agree on shallow documents, whole or damaged', async (t) => {
  const agree = (text) => isShallowJson(text) === (parseJson(text) !== undefined);
  for (const texts of [documents, damaged, jumbles])
    t.doesNotThrow(() => fc.assert(fc.property(texts, agree), SEEDED));
});

t.test('it refuses stray commas and mismatched brackets, and leaves deep JSON alone', async (t) => {
  const deep = '['.repeat(6) + ']'.repeat(6);
  const texts = [
    '[1,]',
    '[1, ]',
    '{"a":1, }',
    '[,1]',
    '[1 2]',
    '[1}',
    '{"a"}',
    '[01]',
    '1,2',
    deep,
  ];
  t.strictSame(texts.filter(isShallowJson), []);
});
