import { limits } from '../../model/limits.js';
import { redactTarget, redactText } from '../../redaction/index.js';
import type { Secrets } from '../../redaction/secrets.js';
import type { Subject } from '../../rules/matcher.js';
import { splitTarget } from '../../wire/http.js';
import { foldPath } from './fold-path.js';

/** The name of every request whose own name would be one too many. */
export const OVERFLOW_NAME = '(other)';

const LONGEST_NAME = 200;
const UNPRINTABLE = /[^ -~]/g;
const METHOD_AND_PATH = /^([A-Za-z-]+) +(\/[^?]*)/;

function printable(text: string, length = LONGEST_NAME): string {
  return text.slice(0, length).replace(UNPRINTABLE, '_');
}

/** Names the steps of one run. Names come from the traffic, so they are redacted and bounded. */
export class StepNames {
  #used = new Set<string>();

  constructor(private readonly secrets: Secrets) {}

  /** `own` is the name that an API gave the request, if any. */
  nameOf(request: Subject, own: string | undefined): string {
    const name =
      own === undefined ? this.#methodAndPath(request) : printable(redactText(own, this.secrets));
    if (this.#used.size < limits.stepNames) this.#used.add(name);
    return this.#used.has(name) ? name : OVERFLOW_NAME;
  }

  #methodAndPath({ method, path = '', query }: Subject): string {
    // The path may repeat a credential that only the query reveals.
    const target = redactTarget(query ? `${path}?${query}` : path, this.secrets);
    // Cutting the path can leave a last segment that looks like an ID, so it is folded again.
    const shown = printable(foldPath(splitTarget(target).path), LONGEST_NAME - method.length - 1);
    return `${method} ${foldPath(shown)}`;
  }
}

/** Says why no request could have the name that a rule gives, as with `get /users/42`. */
export function whyNeverAName(label: string): string | undefined {
  if (label.startsWith('/')) return `a step's name starts with its method, as in "GET ${label}"`;
  const [, method, path] = METHOD_AND_PATH.exec(label) ?? [];
  if (method === undefined || path === undefined) return undefined;
  const name = `${method.toUpperCase()} ${foldPath(path)}`;
  return name === label
    ? undefined
    : `no step is named "${label}"; write "${name}", or use match.path or match.query`;
}
