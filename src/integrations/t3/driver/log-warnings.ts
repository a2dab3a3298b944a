import type { T3Server } from '../launcher/server.js';

/** Matches the first line of an entry in T3's log. An entry can have further lines. */
const ENTRY_START = /^\[[\d:.]+\] ([A-Z]+)\b/;
const KEPT_LEVELS = ['WARN', 'ERROR', 'FATAL'];
const FLUSH_DELAY_MS = 100;

/**
 * Passes T3's warnings and errors to `keep` as T3 logs them. It cannot wait until the end, because
 * a stuck attempt is closed without notice. The returned function passes on the rest, and stops
 * watching.
 */
export function watchWarnings(
  { output }: Pick<T3Server, 'output'>,
  isOwn: (entry: string) => boolean,
  keep: (text: string) => Promise<void>,
): () => Promise<void> {
  let entries: string[][] = [];
  let entry: string[] | undefined;
  let timer: NodeJS.Timeout | undefined;
  let kept = Promise.resolve();

  function flush(): void {
    const own = entries.map((lines) => lines.join('\n')).filter(isOwn);
    entries = [];
    // The attempt may have ended meanwhile.
    if (own.length > 0) kept = kept.then(() => keep(own.join('\n'))).catch(() => undefined);
  }

  function read(line: string): void {
    const level = ENTRY_START.exec(line)?.[1];
    if (level) entry = KEPT_LEVELS.includes(level) ? [] : undefined;
    if (!entry) return;
    if (level) entries.push(entry);
    entry.push(line);
    clearTimeout(timer);
    timer = setTimeout(flush, FLUSH_DELAY_MS);
  }

  output.on('line', read);
  return () => {
    output.off('line', read);
    clearTimeout(timer);
    flush();
    return kept;
  };
}
