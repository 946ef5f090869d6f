// PullMessages. daprd never reopens a stream, so only daprd may end one.
#include <absl/strings/str_cat.h>

#include <charconv>
#include <list>

#include "component/pull_stream.h"
#include "component/rpc/call.h"
#include "redisstream/model/text.h"
#include "redisstream/publish/identity.h"

namespace redisstream {
namespace {

// With fewer waiting than a burst of opens, a publish could be seen before the stream that preceded
// it.
constexpr int kWaitingStreams = 1024;

std::string ToText(DeliveryId delivery) {
  static_assert(kDeliveryIdLength == 16);
  return absl::StrCat(absl::Hex(static_cast<std::uint64_t>(delivery), absl::kZeroPad16));
}

// Text that is no ID gives one that was never sent.
DeliveryId ToDeliveryId(std::string_view text) {
  std::uint64_t bits = 0;
  const auto result = std::from_chars(text.begin(), text.end(), bits, 16);
  return DeliveryId{result.ptr == text.end() ? bits : 0};
}

class PullCall : Call, Subscriber {
 public:
  static void Accept(Switchboard& board) {
    if (board.accepting) new PullCall(board);
  }

 private:
  explicit PullCall(Switchboard& board) : Call(board) {
    board.rpcs.RequestPullMessages(&context_, &io_, board.queue, board.queue, &accepted_);
  }

  void OnAccepted(bool ok) {
    if (!ok) return End();
    Accept(board_);
    const Result<Instance*> instance = FindInstance();
    if (!instance.ok())
      return io_.Finish(ToStatus(instance.error(), grpc::StatusCode::FAILED_PRECONDITION),
                        &finished_);
    withholds_key_ = (*instance)->settings->duplicate_window != kOff;
    stream_.emplace(board_.service.instances(), **instance, static_cast<Subscriber&>(*this));
    io_.Read(&request_, &read_);
  }

  void OnRead(bool ok) {
    if (!ok) {
      stream_.reset();
      return Write();
    }
    if (std::exchange(opened_, true)) {
      stream_->OnAnswer(
          ToDeliveryId(request_.ack_message_id()),
          request_.has_ack_error() ? Answer::FromError(request_.ack_error().message()) : Answer{});
    } else {
      topic_ = request_.topic().name();
      Metadata metadata = ToMetadata(request_.topic().metadata());
      raw_ = WantsRawPayload(metadata);
      stream_->Open(topic_, std::move(metadata));
      request_.clear_topic();  // An idle stream would keep it for good.
    }
    io_.Read(&request_, &read_);
  }

  void Deliver(const command::Send& send) override {
    outbox_.push_back(send);
    Write();
  }

  // One write is outstanding at a time. If one fails, so does the read, which closes the stream.
  void Write() {
    if (writing_) return;
    if (!stream_) return io_.Finish(grpc::Status::OK, &finished_);
    if (outbox_.empty()) return;
    const command::Send& send = outbox_.front();
    const Message annotated =
        send.annotations ? Annotated(*send.entry, *send.annotations, raw_) : Message{};
    const Message& message = send.annotations ? annotated : send.entry->message;
    wire::PullMessagesResponse response;
    response.set_id(ToText(send.delivery));
    response.set_topic_name(topic_);
    response.set_data(message.data);
    response.set_content_type(std::string(message.ContentType()));
    for (const auto& [key, value] : message.metadata) {
      if (withholds_key_ && EqualsIgnoringCase(key, kIdempotencyKey)) continue;
      (*response.mutable_metadata())[key] = value;
    }
    outbox_.pop_front();
    writing_ = true;
    io_.Write(response, &written_);
  }

  grpc::ServerAsyncReaderWriter<wire::PullMessagesResponse, wire::PullMessagesRequest> io_{
      &context_};
  wire::PullMessagesRequest request_;
  std::string topic_;
  bool raw_ = false;
  // daprd would pass the idempotencyKey on to a deadLetterTopic, where different messages can share
  // it.
  bool withholds_key_ = false;
  bool opened_ = false;
  bool writing_ = false;
  std::list<command::Send> outbox_;  // An empty deque would take 600 bytes for each topic.
  std::optional<PullStream> stream_;
  Completion accepted_ = [this](bool ok) { OnAccepted(ok); };
  Completion read_ = [this](bool ok) { OnRead(ok); };
  Completion written_ = [this](bool /*ok*/) {
    writing_ = false;
    Write();
  };
  Completion finished_ = [this](bool /*ok*/) { End(); };
};

}  // namespace

void AcceptPullCalls(Switchboard& board) {
  for (int i = 0; i < kWaitingStreams; ++i) PullCall::Accept(board);
}

}  // namespace redisstream
