/** What `within` returns when the time is up. */
export const LATE: unique symbol = Symbol('late');

/**
 * Returns the result of `work`, or `LATE` if it takes longer than `ms`. It rejects as soon as the
 * signal aborts. In neither case is the work itself stopped.
 */
export function within<T>(
  ms: number,
  signal: AbortSignal | undefined,
  work: () => T | Promise<T>,
): Promise<T | typeof LATE> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = Number.isFinite(ms) ? setTimeout(() => resolve(LATE), ms) : undefined;
    const stop = (): void => {
      clearTimeout(timer);
      reject(signal?.reason as Error);
    };
    signal?.addEventListener('abort', stop);
    void Promise.resolve()
      .then(work)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', stop);
      });
  });
}
