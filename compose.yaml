# See docs/docker.md.
services:
  faultline:
    build: .
    user: ${FAULTLINE_USER:-1000:1000}
    environment:
      FAULTLINE_TOKEN: ${FAULTLINE_TOKEN:?set FAULTLINE_TOKEN to a secret of your choice}
    extra_hosts: ['host.docker.internal:host-gateway']
    ports: ['127.0.0.1:4097:4097', '127.0.0.1:4098:4098']
    volumes: ['./captures:/captures']
