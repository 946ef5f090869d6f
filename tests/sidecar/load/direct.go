package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	wire "github.com/dapr/dapr/pkg/proto/components/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

// direct plays daprd on a component's socket.
type direct struct {
	rpc  wire.PubSubClient
	name string
}

// What daprd puts around a text, so that the component carries as many bytes as it would for daprd.
var (
	eventStart = []byte(`{"data":"`)
	eventEnd   = []byte(`","datacontenttype":"text/plain","id":"00000000-0000-0000-0000-000000000000",` +
		`"pubsubname":"pubsub","source":"bench","specversion":"1.0","time":"2000-01-01T00:00:00Z",` +
		`"topic":"bench","traceid":"","traceparent":"","tracestate":"","type":"com.dapr.event.sent"}`)
)

func (d direct) named(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "x-component-instance", d.name)
}

// dialComponent makes an instance on a connection of its own, with -settings and then `overrides`.
func dialComponent(ctx context.Context, name string, overrides map[string]string) direct {
	conn := must(grpc.NewClient("unix://"+*socket, grpc.WithTransportCredentials(insecure.NewCredentials())))
	request := &wire.PubSubInitRequest{Metadata: &wire.MetadataRequest{}}
	check(json.Unmarshal([]byte(*settings), &request.Metadata.Properties))
	maps.Copy(request.Metadata.Properties, overrides)
	d := direct{wire.NewPubSubClient(conn), name}
	must(d.rpc.Init(d.named(ctx), request))
	return d
}

func (d direct) Publish(ctx context.Context, topic string, text []byte) error {
	_, err := d.rpc.Publish(d.named(ctx), &wire.PublishRequest{
		PubsubName: d.name, Topic: topic, Data: slices.Concat(eventStart, text, eventEnd),
	})
	return err
}

func (direct) BulkPublish(context.Context, string, [][]byte) error {
	return errors.New("-batch needs -port")
}

func (d direct) open(ctx context.Context, topic string) (subscription, error) {
	stream, err := d.rpc.PullMessages(d.named(ctx))
	if err != nil {
		return nil, err
	}
	return &pull{stream: stream}, stream.Send(&wire.PullMessagesRequest{Topic: &wire.Topic{Name: topic}})
}

type pull struct {
	stream  wire.PubSub_PullMessagesClient
	sending sync.Mutex
}

// Next answers from a goroutine for each message, as daprd 1.18.4 and later do.
func (p *pull) Next() ([]byte, error) {
	response, err := p.stream.Recv()
	if err != nil {
		return nil, err
	}
	go func() {
		p.sending.Lock()
		defer p.sending.Unlock()
		// If the stream has failed, the next Recv says why.
		_ = p.stream.Send(&wire.PullMessagesRequest{AckMessageId: response.GetId()})
	}()
	return unwrap(response.GetData()), nil
}
