#include "redisstream/redis/connection.h"

#include <algorithm>

#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

// A large request earns a longer wait: this many bytes to the millisecond.
constexpr std::size_t kSlowLinkRate = 1000;

constexpr std::size_t kMostGathered = std::size_t{32} * 1024;

}  // namespace

Connection::Connection(const Dialer& dialer, Address address, Handlers handlers)
    : dialer_(dialer),
      address_(std::move(address)),
      handlers_(std::move(handlers)),
      deadline_(dialer.loop, [this] { CheckDeadline(); }),
      socket_(std::make_unique<Socket>(
          dialer.loop, address_, dialer.tls,
          Socket::Handlers{[this] { Greet(); }, [this](std::string_view bytes) { OnBytes(bytes); },
                           [this](Error error) { Close(std::move(error)); }})) {
  deadline_.After(dialer_.dial_timeout);
}

// The PING makes a server that cannot serve us fail before any request is at stake.
void Connection::Greet() {
  connected_ = true;
  dialer_.credentials.Get(lifetime_.Bind([this](Result<Login> login) {
    if (!login.ok()) return Close(login.error());
    has_login_ = true;
    LogIn(*login, [this](const Status& status) {
      if (!status.ok()) Close(status.error());
    });
    if (dialer_.database != 0) {
      Send({"", {"SELECT", std::to_string(dialer_.database)}}, [this](const Result<Reply>& reply) {
        if (reply.ok()) return;
        if (reply.error().kind != ErrorKind::kRejected) return OnGreeted(reply);
        Close({ErrorKind::kDenied, reply.error().message + "; check redisDB"});
      });
    }
    Send({"", {"PING"}}, [this](const Result<Reply>& reply) {
      const bool forbidden = !reply.ok() && reply.error().message.starts_with("NOPERM");
      OnGreeted(forbidden ? Reply{} : reply);
    });
  }));
}

void Connection::OnGreeted(const Result<Reply>& reply) {
  if (state_ != State::kOpening) return;
  if (reply.ok()) {
    state_ = State::kReady;
    return handlers_.ready();
  }
  Error error = reply.error();
  if (error.message.starts_with("NOAUTH")) {
    error.message += " Set " + std::string(dialer_.credentials.Hint());
  }
  Close(std::move(error));
}

void Connection::LogIn(const Login& login, Callback<Ok> done) {
  if (login.password.empty()) return;
  std::vector<std::string_view> command{"AUTH", login.password};
  if (!login.username.empty()) command.insert(command.begin() + 1, login.username);
  Send({"", command}, [this, done = std::move(done)](const Result<Reply>& reply) {
    if (reply.ok() || reply.error().kind == ErrorKind::kUnanswered) return done(StatusOf(reply));
    // The built-in accepts a password that the server does not need.
    if (reply.error().message.starts_with("ERR AUTH <password> called without any password")) {
      return done(Ok{});
    }
    // A server with too many clients says so in answer to whatever comes first.
    if (Contains(reply.error().message, "max number of clients")) return done(reply.error());
    done(Error{ErrorKind::kDenied,
               reply.error().message + " Check " + std::string(dialer_.credentials.Hint())});
  });
}

void Connection::LogInAgain(Callback<Ok> done) {
  dialer_.credentials.Get(lifetime_.Bind([this, done = std::move(done)](Result<Login> login) {
    if (login.ok() && connected_ && state_ != State::kFinishing) LogIn(*login, done);
  }));
}

void Connection::Send(const Request& request, Callback<Reply> done) {
  std::string call;
  if (request.script != nullptr) {
    // EVAL also caches the script, so order never hangs on a NOSCRIPT round trip.
    const bool first = loaded_.insert(request.script).second;
    std::vector<std::string_view> words{first ? "EVAL" : "EVALSHA",
                                        first ? request.script->source : request.script->sha};
    words.insert(words.end(), request.script_arguments.begin(), request.script_arguments.end());
    AppendCommand(words, call);
    call += request.wire;
  }
  const std::string& wire = request.script != nullptr ? call : request.wire;
  const Millis patience =
      dialer_.reply_timeout + request.blocks + Millis(wire.size() / kSlowLinkRate);
  const TimePoint now = Clock::now();
  const bool gather =
      ready() && (dispatching_ || (!idle() && round_trip_.WorthGathering(now - heard_at_)));
  if (idle() && ready()) {
    heard_at_ = now;
    deadline_.NoLaterThan(heard_at_ + patience);
  }
  waiting_.push_back({request.replies, request.answers, request.stride, patience,
                      request.blocks > 0ms, request.script, now, std::move(done)});
  if (gather && wire.size() + gathered_.size() < kMostGathered) {
    waiting_.back().gathered_bytes = wire.size();
    waiting_.back().cancellation = request.cancellation;
    return void(gathered_ += wire);
  }
  WriteGathered();
  socket_->Write(wire);
}

void Connection::WriteGathered() {
  if (gathered_.empty() || !socket_) return;
  WithdrawCancelled();
  socket_->Write(std::exchange(gathered_, {}));
}

// Gathered requests wait for as long as Redis stalls. One that was cancelled meanwhile gives its
// place to a PING, so that callbacks still run in order.
void Connection::WithdrawCancelled() {
  std::size_t start = gathered_.size();
  for (auto request = waiting_.rbegin(); start > 0; ++request) {
    start -= request->gathered_bytes;
    if (!request->cancellation.requested()) continue;
    gathered_.replace(start, request->gathered_bytes, "*1\r\n$4\r\nPING\r\n");
    request->replies = 1;
    request->withdrawn = true;
  }
}

void Connection::Finish() {
  if (state_ == State::kClosed || state_ == State::kFinishing) return;
  WriteGathered();
  if (std::ranges::any_of(waiting_, &Waiting::blocks)) socket_->HalfClose();
  if (state_ == State::kOpening || idle()) {
    dialer_.loop.Post(lifetime_.Bind([this] { Close({ErrorKind::kUnsent, "closed"}); }));
  }
  state_ = State::kFinishing;
}

void Connection::OnBytes(std::string_view bytes) {
  if (state_ != State::kOpening) heard_at_ = Clock::now();
  parser_.Feed(bytes);
  dispatching_ = true;
  while (state_ != State::kClosed) {
    auto next = parser_.Next();
    if (!next.ok()) return Close(next.error());
    if (!next->has_value()) break;
    OnReply(std::move(**next));
  }
  dispatching_ = false;
  WriteGathered();
  if (!idle()) return deadline_.NoLaterThan(heard_at_ + waiting_.front().patience);
  if (state_ == State::kFinishing) Close({ErrorKind::kUnsent, "closed"});
}

void Connection::OnReply(Reply reply) {
  const bool failed = reply.type == Reply::Type::kError;
  if (idle()) {
    if (handlers_.pushed && !failed) return handlers_.pushed(reply);
    return Close({ErrorKind::kUnsent, failed ? reply.text : "a reply came that nothing asked for"});
  }
  Waiting& head = waiting_.front();
  if (failed) loaded_.erase(head.script);  // A refused EVAL caches nothing.
  if (failed && reply.text.starts_with("NOSCRIPT")) loaded_.clear();
  if (failed && !head.error) head.error = ErrorFromRedis(reply.text);
  const int left = --head.replies;
  if (left % head.stride == 0 && left / head.stride < head.answers) {
    head.failed = head.failed || failed;
    (head.answers == 1 ? head.answer : head.answer.items.emplace_back()) = std::move(reply);
  }
  if (left > 0) return;
  Waiting answered = std::move(head);
  waiting_.pop_front();
  if (!answered.blocks) round_trip_.Add(answered.asked_at, Clock::now());
  if (answered.withdrawn) return answered.done(Cancellation::AsError());
  answered.failed ? answered.done(*answered.error) : answered.done(std::move(answered.answer));
}

// A late reply would be matched to the wrong request, so a timeout ends the connection.
void Connection::CheckDeadline() {
  if (state_ != State::kOpening && idle()) return;
  const Millis patience =
      state_ == State::kOpening ? dialer_.dial_timeout : waiting_.front().patience;
  if (Clock::now() < heard_at_ + patience) return deadline_.At(heard_at_ + patience);
  Close({ErrorKind::kUnsent, "no answer in " + FormatDuration(patience)});
}

std::string Connection::Suspicion() const {
  if (state_ != State::kOpening || !socket_->accepted()) return "";
  if (!connected_) return " during the TLS handshake; check enableTLS and clientCert";
  // Only a silence points at the token service or at TLS. A reset has many causes.
  const bool silence = Clock::now() >= heard_at_ + dialer_.dial_timeout;
  if (!has_login_) return silence ? ", while waiting for a token" : "";
  if (dialer_.tls) return "; if it asks for a certificate, set clientCert and clientKey";
  return silence ? "; if it expects TLS, set enableTLS: true" : ", before any answer";
}

void Connection::Close(Error error) {
  if (state_ == State::kClosed) return;
  const bool transport = error.kind == ErrorKind::kUnsent || error.kind == ErrorKind::kUnanswered;
  error.message =
      "Redis at " + address_.ToString() + ": " + error.message + (transport ? Suspicion() : "");
  state_ = State::kClosed;
  socket_.reset();
  deadline_.At(kNever);
  lifetime_.Renew();
  if (error.kind != ErrorKind::kDenied) error.kind = ErrorKind::kUnsent;
  for (const Waiting& lost : std::exchange(waiting_, {})) {
    lost.done(Error{ErrorKind::kUnanswered, error.message});
  }
  handlers_.closed(error);
}

}  // namespace redisstream
