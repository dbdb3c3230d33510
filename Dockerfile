# The plugin's image. For a smaller one that never uses a GPU: --build-arg VARIANT=cpu
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/nephroloop
COPY docker/constraints.txt /opt/nephroloop/
ENV PATH=/opt/nephroloop/bin:$PATH \
    PIP_CONSTRAINT=/opt/nephroloop/constraints.txt \
    PIP_NO_CACHE_DIR=1

# torch is most of the image, so it has a layer that a change to the plugin leaves alone.
ARG VARIANT=gpu
RUN case "$VARIANT" in \
      gpu) pip install torch torchvision ;; \
      cpu) pip install --no-deps -i https://download.pytorch.org/whl/cpu torch torchvision ;; \
      *) echo "VARIANT is gpu or cpu." && false ;; \
    esac
RUN --mount=type=bind,target=/source \
    cp -r /source /tmp/source \
    && pip install /tmp/source \
    && rm -r /tmp/source

# The archive's worker gives a GPU to an image with this label, if it has one.
LABEL com.nvidia.volumes.needed=nvidia_driver
# A worker may run the image as a user with no home.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility HOME=/tmp PYTHONUNBUFFERED=1
# With no shell between, a cancel's SIGTERM reaches the task.
ENTRYPOINT ["nephroloop-task"]
