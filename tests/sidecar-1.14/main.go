// The same program as ../sidecar, on Dapr 1.14's runtime. That version hands a subscription's
// messages to the app in parallel, as the newest ones do, where 1.18.1 hands them over one at a time.
package main

import (
	"context"
	"os"

	"github.com/dapr/components-contrib/pubsub/redis"
	"github.com/dapr/components-contrib/secretstores/local/env"
	stateredis "github.com/dapr/components-contrib/state/redis"
	"github.com/dapr/dapr/cmd/daprd/options"
	"github.com/dapr/dapr/pkg/components/pubsub"
	"github.com/dapr/dapr/pkg/components/secretstores"
	"github.com/dapr/dapr/pkg/components/state"
	"github.com/dapr/dapr/pkg/healthz"
	"github.com/dapr/dapr/pkg/metrics"
	"github.com/dapr/dapr/pkg/modes"
	"github.com/dapr/dapr/pkg/runtime"
	"github.com/dapr/dapr/pkg/runtime/registry"
	"github.com/dapr/dapr/pkg/security"
	"github.com/dapr/kit/logger"
	"github.com/dapr/kit/signals"
)

const loopback = "127.0.0.1"

var log = logger.NewLogger("sidecar")

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func components() *registry.Options {
	pubsub.DefaultRegistry.Logger = logger.NewLogger("dapr.contrib")
	pubsub.DefaultRegistry.RegisterComponent(redis.NewRedisStreams, "redis")
	secretstores.DefaultRegistry.Logger = pubsub.DefaultRegistry.Logger
	secretstores.DefaultRegistry.RegisterComponent(env.NewEnvSecretStore, "local.env")
	state.DefaultRegistry.Logger = pubsub.DefaultRegistry.Logger
	state.DefaultRegistry.RegisterComponent(stateredis.NewRedisStateStore, "redis")
	return registry.NewOptions()
}

func identity(ctx context.Context, appID string, health healthz.Healthz) security.Handler {
	provider := must(security.New(ctx, security.Options{
		AppID: appID, Mode: modes.StandaloneMode, Healthz: health,
		ControlPlaneTrustDomain: "localhost", ControlPlaneNamespace: "default",
	}))
	go provider.Run(ctx)
	return must(provider.Handler(ctx))
}

func main() {
	flags := must(options.New(os.Args[1:]))
	flags.Logger.SetAppID(flags.AppID)
	parts := components()
	must(0, logger.ApplyOptionsToLoggers(&flags.Logger))

	ctx, health := signals.Context(), healthz.New()
	config := runtime.Config{
		Mode: string(modes.StandaloneMode), Registry: parts, Healthz: health,
		Security: identity(ctx, flags.AppID, health),
		Metrics:  metrics.Options{Log: log, Healthz: health, Port: "0"},

		DaprAPIListenAddresses: loopback, DaprInternalGRPCListenAddress: loopback, AppChannelAddress: loopback,
		DaprHTTPPort: flags.DaprHTTPPort, DaprAPIGRPCPort: flags.DaprAPIGRPCPort, DaprInternalGRPCPort: flags.DaprInternalGRPCPort,
		ProfilePort: flags.ProfilePort, AllowedOrigins: flags.AllowedOrigins,

		AppID: flags.AppID, ApplicationPort: flags.AppPort, AppProtocol: flags.AppProtocol,
		AppMaxConcurrency: flags.AppMaxConcurrency, ResourcesPath: flags.ResourcesPath, Config: flags.Config,
		MaxRequestSize: flags.MaxRequestSize, ReadBufferSize: flags.ReadBufferSize,

		EnableAppHealthCheck: flags.EnableAppHealthCheck, AppHealthCheckPath: flags.AppHealthCheckPath,
		AppHealthProbeInterval: flags.AppHealthProbeInterval, AppHealthProbeTimeout: flags.AppHealthProbeTimeout,
		AppHealthThreshold: flags.AppHealthThreshold,

		DaprGracefulShutdownSeconds: flags.DaprGracefulShutdownSeconds,
		DaprBlockShutdownDuration:   flags.DaprBlockShutdownDuration,
	}
	must(0, must(runtime.FromConfig(ctx, &config)).Run(ctx))
}
