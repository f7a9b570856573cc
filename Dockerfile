ARG BUILD_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -ldflags "-s -w -X main.version=$VERSION" -o /out/ ./cmd/manager ./cmd/valkey-agent ./cmd/valkey-backup

FROM $BASE_IMAGE
ARG VERSION=dev
LABEL org.opencontainers.image.title=valkey-operator org.opencontainers.image.version=$VERSION
COPY --from=build /out/manager /out/valkey-agent /out/valkey-backup /
# The manifests name no user, and the kubelet can check runAsNonRoot only against a number.
USER 65532:65532
ENTRYPOINT ["/manager"]
