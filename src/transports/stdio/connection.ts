import type { Socket } from 'node:net';
import { openChannel } from '../../engine/begin.js';
import type { Call, Ending } from '../../engine/call.js';
import type { RunContext } from '../../engine/context.js';
import type { Endpoint } from '../../engine/endpoint.js';
import type { Direction } from '../../model/match.js';
import type { FaultTag } from '../../wire/http.js';
import { Lane, type LaneContext, type LaneHost } from './lane.js';

const GAVE_UP: Ending = { outcome: 'client-abort' };
const NEVER_ANSWERED: Ending = {
  outcome: 'upstream-error',
  error: { code: 'NEVER_ANSWERED', message: 'the side that was called closed its output first' },
};

/** One agent and its client, through one tap. It never starts or signals a process: the tap does. */
export class AgentConnection implements LaneHost {
  readonly channel: Call;
  #toAgent: Lane;
  #toClient: Lane;
  /** The lane whose sender was the first to finish. */
  #firstDone: Lane | undefined;
  #closed = false;
  #shutDown = (): void => this.close({ outcome: 'shutdown' });

  constructor(
    private readonly run: LaneContext & RunContext<'onFinish'>,
    readonly endpoint: Endpoint,
    sockets: Record<Direction, Socket>,
  ) {
    this.channel = openChannel(run, endpoint, 'stdio');
    this.#toAgent = new Lane(run, 'to-upstream', sockets['to-upstream'], this);
    this.#toClient = new Lane(run, 'to-client', sockets['to-client'], this);
    run.onFinish.add(this.#shutDown);
  }

  opposite(lane: Lane): Lane {
    return lane === this.#toAgent ? this.#toClient : this.#toAgent;
  }

  settle(): void {
    for (const lane of [this.#toAgent, this.#toClient]) {
      if (lane.state !== 'drained' || this.#closed) continue;
      this.#firstDone ??= lane;
      const back = this.opposite(lane);
      const unanswered = this.#firstDone === back ? GAVE_UP : NEVER_ANSWERED;
      for (const call of back.calls)
        if (call.phase !== 'answered' || call.isHung) call.finish(unanswered);
      // A client that has finished sending still reads its replies. An agent that has is gone.
      const isLeft = (call: Lane['calls'][number]): boolean =>
        call.isHung || (lane === this.#toClient && call.phase === 'forwarded');
      for (const call of lane.calls.filter(isLeft)) call.finish(GAVE_UP);
      // The end of input queues behind what a rule still holds.
      if (back.calls.length > 0 || lane.calls.some(({ phase }) => phase === 'withheld')) continue;
      lane.state = 'ended';
      if (lane.relay.flush()) lane.link.end();
    }
  }

  close(ending: Ending, by: FaultTag | undefined = this.channel.lastMessageFault): void {
    if (this.#closed) return;
    this.#closed = true;
    const { run } = this;
    const lanes = [this.#toAgent, this.#toClient];
    const isReset = ending.outcome === 'reset';
    run.onFinish.delete(this.#shutDown);
    for (const exchange of lanes.flatMap(({ calls }) => calls)) {
      if (isReset) exchange.call.shareFault(by);
      exchange.finish(ending);
    }
    for (const { relay } of lanes) relay.close();
    if (isReset && run.journal.write()) this.#toClient.link.reset();
    // After a reset it is the tap that hangs up, once it has passed on what came before.
    else for (const { link } of lanes) link.close();
  }
}
