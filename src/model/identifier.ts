import { z } from 'zod';

/** Safe in a URL path, a header, a file name and a table cell, so it never needs escaping. */
export const identifier = z
  .string()
  .regex(
    /^[A-Za-z0-9_][\w.:@+-]{0,127}$/,
    'expected up to 128 letters, digits or _ . : @ + -, starting with a letter or digit',
  );
