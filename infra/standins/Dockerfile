# Stand-ins for the official images, for a machine that can pull none. BASE comes from ../standin-image.sh.
ARG BASE

FROM ${BASE} AS python
# The base has every requirement already. pip reads "0" as --no-build-isolation.
ENV PIP_NO_INDEX=1 PIP_NO_BUILD_ISOLATION=0

FROM ${BASE} AS redis
RUN install -d -o redis -g redis /data

FROM ${BASE} AS postgres
ENV PGDATA=/var/lib/postgresql/data
RUN install -d -o postgres -g postgres -m 700 $PGDATA /var/run/postgresql
COPY postgres-entrypoint.sh /usr/local/bin/
USER postgres
STOPSIGNAL SIGINT
ENTRYPOINT ["postgres-entrypoint.sh"]
