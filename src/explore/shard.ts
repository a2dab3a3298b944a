// `--shard I/N`: splits the plan into parts that separate machines can run.
import { crc32 } from 'node:zlib';
import { z } from 'zod';
import { lastOf, type Chain } from './chain.js';
import { faults } from './faults/index.js';

export interface Shard {
  /** From 1 to `count`. */
  index: number;
  count: number;
}

const FORM = 'expected I/N with I from 1 to N, such as 2/3';

export const shardSchema = z
  .string(FORM)
  .regex(/^[1-9]\d{0,2}\/[1-9]\d{0,2}$/, FORM)
  .transform((text): Shard => {
    const [index = 1, count = 1] = text.split('/').map(Number);
    return { index, count };
  })
  .refine(({ index, count }) => index <= count, FORM);

/**
 * Whether a trial of the first depth belongs to this part. A deeper trial goes with the trial that
 * led to it. The answer depends on the trial alone, so the parts still fit together if one machine
 * sees a request that the others do not.
 */
export function isInShard(chain: Chain, { index, count }: Shard = { index: 1, count: 1 }): boolean {
  const { target, fault, nth = 0 } = lastOf(chain);
  return (crc32(target.name) + faults.indexOf(fault) + nth) % count === index - 1;
}
