import type { T3Server } from '../launcher/server.js';

/** How an entry of T3's log begins. Its other lines follow. */
const HEAD = /^\[[\d:.]+\] ([A-Z]+)\b/;
const GRAVE = ['WARN', 'ERROR', 'FATAL'];
const PAUSE_MS = 100;

/**
 * Passes on T3's warnings as it logs them, since a stuck attempt ends without notice. The function that
 * it returns passes on the last of them, and stops.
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
    const level = HEAD.exec(line)?.[1];
    if (level) entry = GRAVE.includes(level) ? [] : undefined;
    if (!entry) return;
    if (level) entries.push(entry);
    entry.push(line);
    clearTimeout(timer);
    timer = setTimeout(flush, PAUSE_MS);
  }

  output.on('line', read);
  return () => {
    output.off('line', read);
    clearTimeout(timer);
    flush();
    return kept;
  };
}
