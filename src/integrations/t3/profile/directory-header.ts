/**
 * T3's RPC does not name a directory in every frame. A client can name one for its whole connection in
 * this header, percent-encoded, so that its traffic goes to that directory's attempt. T3 ignores it.
 */
export const DIRECTORY_HEADER = 'x-faultline-directory';
