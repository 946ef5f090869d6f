// Every RPC but PullMessages.
#include "component/rpc/call.h"

namespace redisstream {
namespace {

using Rpcs = wire::PubSub::AsyncService;

constexpr int kWaitingPublishes = 64;
constexpr Millis kPingLimit = 2s;

Metadata TakeMetadata(google::protobuf::Map<std::string, std::string>& map) {
  Metadata metadata;
  for (auto& [key, value] : map) metadata.emplace(key, std::move(value));
  return metadata;
}

// These take the request by value, so that nothing of it is kept while Redis is waited for.
void PublishFrom(wire::PublishRequest request, Publisher& publisher, Callback<Ok> done,
                 Cancellation cancellation) {
  std::vector<Message> messages(1);
  messages[0] = {std::move(*request.mutable_data()), TakeMetadata(*request.mutable_metadata())};
  publisher.Publish(request.topic(), std::move(messages), std::move(done), std::move(cancellation));
}

// An HTTP caller would take OK with failed entries for a success, so any failure fails the call.
void PublishFrom(wire::BulkPublishRequest request, Publisher& publisher, Callback<Ok> done,
                 Cancellation cancellation) {
  std::vector<Message> messages;
  messages.reserve(static_cast<std::size_t>(request.entries_size()));
  for (auto& entry : *request.mutable_entries())
    messages.push_back(
        {std::move(*entry.mutable_event()), TakeMetadata(*entry.mutable_metadata())});
  google::protobuf::RepeatedPtrField<wire::BulkMessageEntry>().Swap(request.mutable_entries());
  publisher.Publish(request.topic(), std::move(messages), std::move(done), std::move(cancellation),
                    TakeMetadata(*request.mutable_metadata()));
}

// Each of these serves one method. `done` must be called once, and may be called at once.
void Handle(Service&, Client& client, wire::FeaturesRequest&, wire::FeaturesResponse& response,
            const Callback<Ok>& done) {
  response.add_features("BULK_PUBSUB");
  if (client.settings().bulk_subscribe_immediate) response.add_features("BULK_SUBSCRIBE_IMMEDIATE");
  done(Ok{});
}

void Handle(Service& service, Client& client, wire::PauseRequest&, wire::PauseResponse&,
            const Callback<Ok>& done) {
  service.instances().SetPaused(client, true);
  done(Ok{});
}

void Handle(Service& service, Client& client, wire::ResumeRequest&, wire::ResumeResponse&,
            const Callback<Ok>& done) {
  service.instances().SetPaused(client, false);
  done(Ok{});
}

void Handle(Service&, Client& client, wire::PingRequest&, wire::PingResponse&, Callback<Ok> done) {
  client.Ping(kPingLimit, std::move(done));
}

template <typename Request, typename Response, auto kAccept>
class UnaryCall : Call {
 public:
  static void Accept(Switchboard& board) {
    if (board.accepting) new UnaryCall(board);
  }

 private:
  static constexpr bool kPublishes = requires(Request & request) { request.topic(); };

  explicit UnaryCall(Switchboard& board) : Call(board) {
    // gRPC gives this notice only for a call that was accepted.
    if (kPublishes) context_.AsyncNotifyWhenDone(&over_);
    (board.rpcs.*kAccept)(&context_, &request_, &writer_, board.queue, board.queue, &accepted_);
  }

  void OnAccepted(bool ok) {
    if (!ok) return End();
    Accept(board_);
    const auto done = [this](const Status& status) {
      Finish(status.ok() ? grpc::Status::OK
                         : ToStatus(status.error(), grpc::StatusCode::INVALID_ARGUMENT));
    };
    if constexpr (std::is_same_v<Request, wire::PubSubInitRequest>) {
      const Result<Caller> caller = Identify();
      if (!caller.ok()) return done(caller.error());
      board_.service.Init(*caller, ToMetadata(request_.metadata().properties()), done);
    } else {
      const Result<Instance*> instance = FindInstance();
      if (!instance.ok())
        return Finish(ToStatus(instance.error(), grpc::StatusCode::FAILED_PRECONDITION));
      Client& client = *(*instance)->client;
      if constexpr (kPublishes) {
        PublishFrom(std::move(request_), client.publisher(), done, cancellation_);
      } else {
        Handle(board_.service, client, request_, response_, done);
      }
    }
  }

  // The call is over for daprd. If we have not answered yet, it timed out or was cancelled.
  void OnOver() {
    cancellation_.Request();
    OnCompletion();
  }

  void OnCompletion() {
    if (--outstanding_ == 0) End();
  }

  void Finish(const grpc::Status& status) { writer_.Finish(response_, status, &finished_); }

  Request request_;
  Response response_;
  grpc::ServerAsyncResponseWriter<Response> writer_{&context_};
  Cancellation cancellation_ = Cancellation::Possible();
  int outstanding_ = kPublishes ? 2 : 1;  // Of `finished_` and `over_`.
  Completion accepted_ = [this](bool ok) { OnAccepted(ok); };
  Completion over_ = [this](bool /*ok*/) { OnOver(); };
  Completion finished_ = [this](bool /*ok*/) { OnCompletion(); };
};

}  // namespace

void AcceptUnaryCalls(Switchboard& board) {
  UnaryCall<wire::PubSubInitRequest, wire::PubSubInitResponse, &Rpcs::RequestInit>::Accept(board);
  UnaryCall<wire::FeaturesRequest, wire::FeaturesResponse, &Rpcs::RequestFeatures>::Accept(board);
  UnaryCall<wire::PauseRequest, wire::PauseResponse, &Rpcs::RequestPause>::Accept(board);
  UnaryCall<wire::ResumeRequest, wire::ResumeResponse, &Rpcs::RequestResume>::Accept(board);
  UnaryCall<wire::PingRequest, wire::PingResponse, &Rpcs::RequestPing>::Accept(board);
  for (int i = 0; i < kWaitingPublishes; ++i) {
    UnaryCall<wire::PublishRequest, wire::PublishResponse, &Rpcs::RequestPublish>::Accept(board);
    UnaryCall<wire::BulkPublishRequest, wire::BulkPublishResponse,
              &Rpcs::RequestBulkPublish>::Accept(board);
  }
}

}  // namespace redisstream
