export interface Placing {
  /** Lower ranks start first, and equal ones start in the order in which they were added. */
  rank: number;
  /** Orders the tasks of one rank. Lower numbers start first. */
  priority?: number;
  /** Nothing else may run at the same time. */
  isAlone?: boolean;
  /** It may take long, so it leaves the last free worker to quicker tasks. */
  isSlow?: boolean;
}

/**
 * A task calls this when it is only waiting. Its worker then takes the next task meanwhile, unless too
 * many are waiting already.
 */
export type StepAside = () => void;

interface Task<Worker> extends Placing {
  work: (worker: Worker, stepAside: StepAside) => Promise<void>;
  finish: () => void;
}

/** Gives each task to the next free worker. A task may add more tasks. */
export class WorkQueue<Worker> {
  readonly size: number;
  #idle: Worker[];
  #waiting: Task<Worker>[] = [];
  #running = new Set<Task<Worker>>();
  /** The running tasks that have stepped aside. */
  #aside = new Set<Task<Worker>>();
  #unfinished = new Set<Promise<void>>();
  #failure: { error: unknown } | undefined;

  /** After a task has thrown, no other starts, and `onFailure` should stop those that are running. */
  constructor(
    workers: Worker[],
    private readonly onFailure: (error: unknown) => void,
    private readonly maxAside = 0,
  ) {
    this.size = workers.length;
    this.#idle = [...workers];
  }

  /** Resolves when the task is over or has been dropped. It never rejects: `drain` throws its error. */
  add(placing: Placing, work: Task<Worker>['work']): Promise<void> {
    const finished = new Promise<void>((finish) =>
      this.#waiting.push({ ...placing, work, finish }),
    );
    this.#unfinished.add(finished);
    void finished.then(() => this.#unfinished.delete(finished));
    // Wait until the caller has added all its tasks, so that the lowest rank starts first.
    queueMicrotask(() => this.#dispatch());
    return finished;
  }

  /** Waits until no task is left, and throws the first error of any. */
  async drain(): Promise<void> {
    while (this.#unfinished.size > 0) await Promise.all(this.#unfinished);
    if (this.#failure) throw this.#failure.error;
  }

  #dispatch(): void {
    if (this.#failure) for (const task of this.#waiting.splice(0)) task.finish();
    this.#waiting.sort((a, b) => a.rank - b.rank || (a.priority ?? 0) - (b.priority ?? 0));
    for (let task = this.#next(); task; task = this.#next()) {
      this.#waiting.splice(this.#waiting.indexOf(task), 1);
      void this.#run(task, this.#idle.shift() as Worker);
    }
  }

  /** The task that may start now, if any. */
  #next(): Task<Worker> | undefined {
    const running = [...this.#running];
    const [first] = this.#waiting;
    if (!first || this.#idle.length === 0 || running.some((task) => task.isAlone)) return undefined;
    if (running.length === 0) return first;
    if (first.isAlone) return undefined;
    const wouldAllBeSlow = this.#idle.length === 1 && running.every((task) => task.isSlow);
    const quick = this.#waiting.find((task) => !task.isSlow && !task.isAlone);
    return (wouldAllBeSlow && quick) || first;
  }

  async #run(task: Task<Worker>, worker: Worker): Promise<void> {
    this.#running.add(task);
    try {
      await task.work(worker, () => this.#stepAside(task, worker));
    } catch (error) {
      this.#failure ??= { error };
      this.onFailure(error);
    }
    this.#running.delete(task);
    if (!this.#aside.delete(task)) this.#idle.push(worker);
    task.finish();
    this.#dispatch();
  }

  #stepAside(task: Task<Worker>, worker: Worker): void {
    if (this.#aside.has(task) || this.#aside.size >= this.maxAside) return;
    this.#aside.add(task);
    this.#idle.push(worker);
    this.#dispatch();
  }
}
