# Any image with Rust 1.100, a C compiler and glibc's static libraries will do.
ARG BUILDER=docker.io/library/rust:1.100-bookworm

FROM ${BUILDER} AS build
WORKDIR /source
COPY . .
# The flag goes to the last crate alone, since procedural macros cannot be static.
RUN cargo rustc --locked --release --bin lsmos -- -C target-feature=+crt-static -C strip=symbols \
    && mv target/release/lsmos /lsmos

# The time-zone database is in the binary, and the cluster's authority comes with the service account.
FROM scratch
LABEL org.opencontainers.image.title=lsmos org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /lsmos /lsmos
USER 65532:65532
ENTRYPOINT ["/lsmos"]
CMD ["run"]
