package main

import (
	"context"
	"log"

	"sidecar/app"
)

const pubsubName = "pubsub"

// target is what takes the load: daprd, or a component alone.
type target interface {
	Publish(ctx context.Context, topic string, text []byte) error
	BulkPublish(ctx context.Context, topic string, texts [][]byte) error
	// open subscribes until ctx ends.
	open(ctx context.Context, topic string) (subscription, error)
}

type subscription interface {
	// Next waits for a message, acknowledges it, and returns its text.
	Next() ([]byte, error)
}

type throughDaprd struct{ *app.Client }

func (d throughDaprd) open(ctx context.Context, topic string) (subscription, error) {
	return d.Subscribe(ctx, topic, nil)
}

func connect(ctx context.Context) target {
	if (*port == 0) == (*socket == "") {
		log.Fatal("give either -port or -socket")
	}
	if *socket != "" {
		return dialComponent(ctx, pubsubName, nil)
	}
	return throughDaprd{must(app.Dial(*port, pubsubName))}
}
