/**
 * Opens the tunnels that clients ask for with CONNECT. A tunnel leads back into the forward port's own
 * HTTP server, and never to another machine. It carries TLS or plain HTTP, as its first byte shows.
 */
import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import tls, { type TLSSocket } from 'node:tls';
import { errorFacts } from '../../model/errors.js';
import { tcpSocketOf } from '../http/node-hacks.js';
import type { Certificates } from './certificates.js';

const TLS_HANDSHAKE_RECORD = 0x16;

export class Tunnels {
  readonly #origins = new WeakMap<Socket, URL>();
  readonly #tlsServer: tls.Server;
  /** Whether any client has accepted the certificate and gone on to send something. */
  #wasTrusted = false;

  constructor(
    private readonly httpServer: Server,
    { key, cert }: Certificates,
    private readonly caFile: string,
    private readonly warn: (message: string) => void,
  ) {
    this.#tlsServer = tls
      .createServer({ key, cert, ALPNProtocols: ['http/1.1'] })
      .on('secureConnection', (socket) => this.#serveDecrypted(socket))
      .on('tlsClientError', (error, socket) =>
        this.#explainFailure(socket, errorFacts(error).code),
      );
  }

  /** The origin that a connection is a tunnel to. Undefined if it is not a tunnel. */
  originOf(socket: Socket): URL | undefined {
    return this.#origins.get(tcpSocketOf(socket));
  }

  /** Call for each request. One that came through TLS shows that a client trusts the certificate. */
  sawRequest(socket: Socket): void {
    this.#wasTrusted ||= socket instanceof tls.TLSSocket;
  }

  /** `early` is what the client sent after its CONNECT request without waiting for the answer. */
  open(socket: Socket, authority: string, early: Buffer): void {
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    const closeUnused = (): void => void socket.end();
    const begin = (first: Buffer): void => {
      socket.off('end', closeUnused).pause().unshift(first);
      const isTls = first[0] === TLS_HANDSHAKE_RECORD;
      this.#origins.set(socket, new URL(`${isTls ? 'https' : 'http'}://${authority}`));
      if (isTls) return this.#startHandshake(socket);
      this.httpServer.emit('connection', socket);
      socket.resume();
    };
    if (early.length > 0) begin(early);
    else socket.once('data', begin).once('end', closeUnused);
  }

  #startHandshake(socket: Socket): void {
    // A client that stops sending during the handshake has left. Only afterwards can it be a half-close.
    socket.allowHalfOpen = false;
    this.#tlsServer.emit('connection', socket);
  }

  #serveDecrypted(socket: TLSSocket): void {
    socket.allowHalfOpen = true;
    // Some clients, such as git, finish the handshake before they check the certificate.
    socket.once('close', () => {
      if (socket.bytesRead === 0) this.#explainFailure(socket, 'ECONNRESET');
    });
    this.httpServer.emit('connection', socket);
  }

  #explainFailure(socket: TLSSocket, code: string): void {
    const client = `a client of ${this.originOf(socket)?.origin}`;
    socket.destroy();
    const distrust = `Make it trust the certificate authority in ${this.caFile}. A client that pins certificates, or has a trust store of its own, ignores the usual variables`;
    if (code === 'ERR_SSL_NO_APPLICATION_PROTOCOL')
      this.warn(`${client} does not speak HTTP/1.1, and --forward offers no other protocol`);
    else if (/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(code))
      this.warn(`${client} rejected the proxy's certificate. ${distrust}`);
    else if (code !== 'ECONNRESET') this.warn(`${client} failed its TLS handshake (${code})`);
    // Once the certificate has been accepted, this is more likely to be a spare or cancelled connection.
    else if (!this.#wasTrusted)
      this.warn(
        `${client} left without a request, so it probably rejected the proxy's certificate. ${distrust}`,
      );
  }
}
