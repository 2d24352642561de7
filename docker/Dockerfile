# From the top of the tree: docker build -f docker/Dockerfile -t engram .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY . .
# The last lines name the packages that hold the libraries which the two programs load.
RUN ./dev build \
 && install -s -D -t /out build/bin/engramd build/bin/engram \
 && install docker/entrypoint.sh /out/engram-entrypoint \
 && objdump -p /out/engramd /out/engram | awk '$1 == "NEEDED" { print "*/" $2 }' \
    | xargs dpkg-query -S | cut -d: -f1 | sort -u > /packages

FROM ${BASE}
COPY --from=build /packages /tmp/packages
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive xargs -a /tmp/packages \
    apt-get install -y -qq --no-install-recommends ca-certificates \
 && apt-get clean && rm -r /var/lib/apt/lists/* /tmp/packages \
 && groupadd --gid 7411 engram \
 && useradd --uid 7411 --gid engram --home-dir /var/lib/engram --shell /usr/sbin/nologin engram \
 && install -d -o engram -g engram -m 700 /var/lib/engram
COPY --from=build /out/ /usr/local/bin/

# Both programs read ENGRAM_TOKEN_FILE, so `docker exec CONTAINER engram list` needs no flags.
ENV ENGRAM_LISTEN=0.0.0.0:7411 \
    ENGRAM_DATA=/var/lib/engram/data \
    ENGRAM_TOKEN_FILE=/var/lib/engram/token
USER 7411:7411
VOLUME /var/lib/engram
EXPOSE 7411
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
  CMD ["engram", "health", "--timeout", "3s"]
ENTRYPOINT ["engram-entrypoint"]
