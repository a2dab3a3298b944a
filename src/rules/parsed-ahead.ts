import { readFileSync } from 'node:fs';

/** A shipped rule file as the build parsed it. */
interface Parsed {
  text: string;
  value: unknown;
  /** `:line:column` of each rule and scenario, by its path with dots. */
  places: Record<string, string>;
}

let shipped: Parsed[] | undefined;

/** A cold YAML parser takes a tenth of a start. Only the very same text is ever taken for a shipped file. */
export function parsedAhead(text: string): Parsed | undefined {
  shipped ??= JSON.parse(
    readFileSync(new URL('shipped.json', import.meta.url), 'utf8'),
  ) as Parsed[];
  return structuredClone(shipped.find((file) => file.text === text));
}
