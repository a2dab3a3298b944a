// The schema of a profile that a user declares in a rule file.
import { z } from 'zod';
import { identifier } from './identifier.js';
import { match } from './match.js';

const expression = z.string().describe('JMESPath');
const factName = z
  .string()
  .regex(
    /^[A-Za-z][\w-]{0,63}$/,
    'expected up to 64 letters, digits, _ or -, starting with a letter',
  );
const names = z.array(z.string().min(1));

const meaning = {
  id: identifier,
  description: z.string().optional(),
  facts: z.record(factName, expression).optional(),
  session: expression.optional(),
  directory: expression.optional(),
};

const label = z.strictObject({
  ...meaning,
  match: match.omit({
    label: true,
    directory: true,
    session: true,
    message: true,
    text: true,
    event: true,
    facts: true,
    direction: true,
  }),
  background: z.boolean().describe('Compared only in a side that names it').optional(),
});
export type DeclaredLabel = z.infer<typeof label>;

const event = z.strictObject({
  ...meaning,
  match: match.omit({ directory: true, session: true, body: true, facts: true }),
});
export type DeclaredEvent = z.infer<typeof event>;

/** A profile as a rule file declares it. */
export const declaration = z.strictObject({
  name: identifier.describe('Lines say `origin: native <name>`'),
  description: z.string().optional(),
  extends: z.literal('http').describe('The profile that reads all other traffic').optional(),
  public: names.describe('Names that look like credentials and are not').optional(),
  secret: names.describe('Names that hold credentials and do not look it').optional(),
  labels: z.array(label).describe('The first that matches names the request').optional(),
  events: z.array(event).describe('The first that matches gives a message its kind').optional(),
});
export type Declaration = z.infer<typeof declaration>;

/** What a rule file's `profile` key holds. */
export const profileKey = z.union(
  [z.string(), declaration],
  "expected a shipped profile's name, or a mapping that declares one",
);
