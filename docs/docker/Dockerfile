# From the top of a checkout: docker build -f docs/docker/Dockerfile -t gpujoin .
FROM nvidia/cuda:13.0.0-devel-ubuntu24.04 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make postgresql-server-dev-16
COPY . /gpujoin
RUN make -C /gpujoin clean && make -C /gpujoin -j"$(nproc)" deb

FROM postgres:16-trixie
COPY --from=build /gpujoin/.build/*.deb /tmp/
RUN dpkg -i /tmp/*.deb && rm /tmp/*.deb
ENV NVIDIA_DRIVER_CAPABILITIES=compute
CMD ["postgres", "-c", "shared_preload_libraries=gpujoin"]
