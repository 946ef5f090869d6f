// Package app is the application's side of daprd's gRPC pub/sub API.
package app

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	api "github.com/dapr/dapr/pkg/proto/runtime/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Client is one connection to daprd, for one pub/sub Component.
type Client struct {
	API    api.DaprClient
	Pubsub string
	conn   *grpc.ClientConn
}

// Dial prepares a client for the daprd whose gRPC API is on this loopback port.
func Dial(port int, pubsub string) (*Client, error) {
	conn, err := grpc.NewClient(fmt.Sprintf("127.0.0.1:%d", port),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	return &Client{API: api.NewDaprClient(conn), Pubsub: pubsub, conn: conn}, nil
}

// Close ends the connection and its subscriptions.
func (c *Client) Close() error { return c.conn.Close() }

// Publish sends one text message.
func (c *Client) Publish(ctx context.Context, topic string, text []byte) error {
	_, err := c.API.PublishEvent(ctx, &api.PublishEventRequest{
		PubsubName: c.Pubsub, Topic: topic, Data: text, DataContentType: "text/plain",
	})
	return err
}

// BulkPublish sends text messages in one call, and fails if any of them did.
func (c *Client) BulkPublish(ctx context.Context, topic string, texts [][]byte) error {
	request := &api.BulkPublishRequest{PubsubName: c.Pubsub, Topic: topic}
	for index, text := range texts {
		request.Entries = append(request.Entries, &api.BulkPublishRequestEntry{
			EntryId: strconv.Itoa(index), Event: text, ContentType: "text/plain",
		})
	}
	response, err := c.API.BulkPublishEvent(ctx, request)
	if failed := response.GetFailedEntries(); len(failed) > 0 {
		return fmt.Errorf("%d entries failed: %s", len(failed), failed[0].GetError())
	}
	return err
}

// Subscription is a streaming subscription. One goroutine at a time may call Next or Receive.
type Subscription struct {
	stream api.Dapr_SubscribeTopicEventsAlpha1Client
	cancel context.CancelFunc
	acking sync.Mutex
}

// Subscribe returns as soon as daprd confirms. The subscription lasts until Close, or until ctx ends.
func (c *Client) Subscribe(ctx context.Context, topic string, metadata map[string]string) (*Subscription, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := c.API.SubscribeTopicEventsAlpha1(ctx)
	if err == nil {
		err = stream.Send(&api.SubscribeTopicEventsRequestAlpha1{
			SubscribeTopicEventsRequestType: &api.SubscribeTopicEventsRequestAlpha1_InitialRequest{
				InitialRequest: &api.SubscribeTopicEventsRequestInitialAlpha1{
					PubsubName: c.Pubsub, Topic: topic, Metadata: metadata,
				},
			},
		})
	}
	if err == nil {
		_, err = stream.Recv()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return &Subscription{stream: stream, cancel: cancel}, nil
}

// Next waits for a message, answers it with SUCCESS, and returns its data.
func (s *Subscription) Next() ([]byte, error) {
	event, err := s.Receive()
	if err != nil {
		return nil, err
	}
	return event.GetData(), s.Ack(event)
}

// Receive waits for a message, and leaves it unanswered.
func (s *Subscription) Receive() (*api.TopicEventRequest, error) {
	response, err := s.stream.Recv()
	return response.GetEventMessage(), err
}

// Ack answers a message with SUCCESS. Any goroutine may call it.
func (s *Subscription) Ack(event *api.TopicEventRequest) error {
	s.acking.Lock()
	defer s.acking.Unlock()
	return s.stream.Send(&api.SubscribeTopicEventsRequestAlpha1{
		SubscribeTopicEventsRequestType: &api.SubscribeTopicEventsRequestAlpha1_EventProcessed{
			EventProcessed: &api.SubscribeTopicEventsRequestProcessedAlpha1{
				Id:     event.GetId(),
				Status: &api.TopicEventResponse{Status: api.TopicEventResponse_SUCCESS},
			},
		},
	})
}

// Close cancels the stream, as the SDKs do.
func (s *Subscription) Close() { s.cancel() }
