# docker build --tag polyseme .
# docker run --publish 50051:50051 --env POLYSEME_API_KEY --volume "$PWD/en:/spaces/en:ro" \
#     polyseme serve /spaces/en
# docker run --publish 50051:50051 --env POLYSEME_ADMIN_KEY --volume spaces:/data \
#     polyseme serve --data /data
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY client client
COPY server server
RUN python -m venv /opt/polyseme \
    && /opt/polyseme/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/polyseme /opt/polyseme
RUN useradd --uid 10001 --no-create-home polyseme && install -d -o polyseme /data
# Besides its spaces, the server writes only under /tmp, so the rest of the file system can be
# read-only. Compiled kernels are kept there: without a cache, every worker compiles them anew.
# Listening on every interface, the server refuses to start without a key or POLYSEME_OPEN=true.
ENV PATH=/opt/polyseme/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    XDG_CACHE_HOME=/tmp/cache \
    XDG_DATA_HOME=/tmp/data \
    POLYSEME_HOST=0.0.0.0
USER 10001
EXPOSE 50051 8051
ENTRYPOINT ["polyseme"]
CMD ["serve"]
