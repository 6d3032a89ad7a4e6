# One image for the API, the workers, the sweep and Flower.
ARG PYTHON_IMAGE=python:3.11-slim
FROM ${PYTHON_IMAGE}

COPY . /src
RUN python -m pip install --no-cache-dir --disable-pip-version-check "/src[flower]" \
    && rm -rf /src \
    && useradd --uid 10001 --home-dir /tmp sqlduel

USER sqlduel
WORKDIR /tmp
CMD ["sqlduel", "--help"]
