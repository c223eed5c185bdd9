FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=v0.0.0-unknown
RUN make VERSION="$VERSION" "dist/tidings-linux-$TARGETARCH" \
 && install -D "dist/tidings-linux-$TARGETARCH" /image/usr/bin/tidings \
 && install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && mkdir -p /state/data && chmod 0700 /state/data

FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /state/ /
USER 65532:65532
ENV PATH=/usr/bin TIDINGS_LISTEN=0.0.0.0:8080 TIDINGS_DATA=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["tidings"]
CMD ["serve"]
