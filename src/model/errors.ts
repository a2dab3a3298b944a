const statusByCode = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  timeout: 408,
  conflict: 409,
  'too-large': 413,
  failed: 500,
} as const;

export type ErrorCode = keyof typeof statusByCode;

/** An error whose message is written for the user, and shown with no stack trace. */
export class FaultlineError extends Error {
  override readonly name = 'FaultlineError';

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }

  get status(): number {
    return statusByCode[this.code];
  }

  get exitCode(): 1 | 2 {
    return this.code === 'failed' || this.code === 'timeout' ? 1 : 2;
  }
}

export interface ErrorFacts {
  code: string;
  message: string;
}

export function errorFacts(error: unknown): ErrorFacts {
  if (!(error instanceof Error)) return { code: 'UNKNOWN', message: String(error) };
  // Connecting to a host with several addresses gives an AggregateError whose own message is empty.
  if (error instanceof AggregateError && error.errors.length > 0)
    return errorFacts(error.errors[0]);
  const code = 'code' in error && typeof error.code === 'string' ? error.code : error.name;
  return { code, message: error.message };
}
