# Any image with Node 20.20 or later, npm, a shell and a `node` user will do.
ARG BASE=node:26-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
COPY rules rules
COPY profiles profiles
RUN node scripts/build.js && rm dist/.tsbuildinfo

FROM ${BASE} AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${BASE}
WORKDIR /app
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY rules rules
COPY profiles profiles
# Open to every user, so that `docker run --user` works with no mount too.
RUN mkdir /captures /rules && chmod 1777 /captures

# Set here and not in CMD, so that arguments to `docker run` do not undo them.
ENV NODE_ENV=production \
    FAULTLINE_LISTEN=0.0.0.0:4097 \
    FAULTLINE_CONTROL=0.0.0.0:4098 \
    FAULTLINE_UPSTREAM=http://host.docker.internal:4096 \
    FAULTLINE_CAPTURES=/captures \
    FAULTLINE_RULES=/rules
USER node
WORKDIR /captures
VOLUME /captures
EXPOSE 4097 4098
HEALTHCHECK --interval=10s --timeout=5s --start-period=5s CMD ["node", "/app/dist/cli/health.js"]
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve"]
