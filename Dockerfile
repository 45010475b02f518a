FROM --platform=$BUILDPLATFORM golang:1.26.0-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=unknown
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/pilaster ./cmd/pilaster \
    && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/pilaster /usr/local/bin/pilaster
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV PILASTER_DATA=/data PILASTER_LISTEN=0.0.0.0:5439 PILASTER_HTTP=0.0.0.0:5440
VOLUME /data
EXPOSE 5439 5440
HEALTHCHECK --interval=5s --timeout=10s --start-period=1h --start-interval=2s CMD ["/usr/local/bin/pilaster", "status", "--ready"]
ENTRYPOINT ["/usr/local/bin/pilaster"]
CMD ["run"]
