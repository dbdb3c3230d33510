# The plugin's image. For a smaller one that never uses a GPU: --build-arg VARIANT=cpu
ARG BASE=debian:bookworm-slim
ARG VARIANT=gpu

FROM ${BASE} AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/nephroloop
COPY docker/constraints.txt /opt/nephroloop/
ENV PATH=/opt/nephroloop/bin:$PATH \
    PIP_CONSTRAINT=/opt/nephroloop/constraints.txt \
    PIP_NO_CACHE_DIR=1

# torch is most of the image, so it has a layer that a change to the plugin leaves alone.
FROM base AS gpu
RUN pip install torch torchvision
# The archive's worker gives its GPUs to an image with this label, if it has any.
LABEL com.nvidia.volumes.needed=nvidia_driver
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps -i "$TORCH_CPU_INDEX" torch torchvision

FROM ${VARIANT}
RUN --mount=type=bind,target=/source \
    cp -r /source /tmp/source \
    && pip install /tmp/source \
    && rm -r /tmp/source
# A worker may run the image as a user with no home.
ENV HOME=/tmp PYTHONUNBUFFERED=1
# With no shell between, a cancel's SIGTERM reaches the task.
ENTRYPOINT ["nephroloop-task"]
