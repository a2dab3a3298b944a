/**
 * The build parses the shipped rule files once (scripts/parse-ahead.js), so that a start need not.
 * The YAML parser is slow until it has warmed up: without this, `faultline serve` takes about 40%
 * more CPU time to start, which a test suite that starts a proxy for each test pays every time.
 */
import { readFileSync } from 'node:fs';

/** A shipped rule file as the build parsed it. */
interface Parsed {
  text: string;
  value: unknown;
  /** The `:line:column` of each rule and scenario, keyed by a path such as `rules.0.id`. */
  places: Record<string, string>;
}

let shipped: Parsed[] | undefined;

/** Files are looked up by their whole text, so an edited copy never gets a stale result. */
export function parsedAhead(text: string): Parsed | undefined {
  shipped ??= JSON.parse(
    readFileSync(new URL('shipped.json', import.meta.url), 'utf8'),
  ) as Parsed[];
  return structuredClone(shipped.find((file) => file.text === text));
}
