#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>

#include "redisstream/io/socket.h"
#include "redisstream/redis/codec.h"
#include "redisstream/redis/credentials.h"
#include "redisstream/redis/request.h"
#include "redisstream/redis/round_trip.h"

namespace redisstream {

// All that it takes to open a connection, apart from the address.
struct Dialer {
  Loop& loop;
  Credentials& credentials;
  std::shared_ptr<TlsContext> tls;
  std::int64_t database;
  Millis dial_timeout;
  Millis reply_timeout;
};

// One pipelined connection to one server. It never reconnects: once closed it is spent. Its
// callbacks must not destroy it; they may use DestroyLater.
class Connection {
 public:
  struct Handlers {
    std::function<void()> ready;
    // Once, after every unanswered request has failed with kUnanswered.
    std::function<void(const Error&)> closed;
    // For each reply that no request is waiting for, as after SUBSCRIBE.
    std::function<void(const Reply&)> pushed{};
  };

  Connection(const Dialer& dialer, Address address, Handlers handlers);

  // Connected, logged in, and taking requests.
  [[nodiscard]] bool ready() const { return state_ == State::kReady; }
  [[nodiscard]] bool idle() const { return waiting_.empty(); }

  // Only while ready. An error reply arrives as an Error. The request goes out at once, unless
  // Redis owes an answer and is near or stalled. Then it goes with the others that gather until
  // that comes.
  void Send(const Request& request, Callback<Reply> done);

  void LogInAgain(Callback<Ok> done);

  // Takes no more requests, and closes once they are answered. Redis is made to drop a blocked
  // read and close its side, so `closed` then proves that the read can take nothing more.
  void Finish();

  // While it is opening, what a failure or a silence at this stage suggests, to end a sentence.
  [[nodiscard]] std::string Suspicion() const;

 private:
  enum class State { kOpening, kReady, kFinishing, kClosed };
  struct Waiting {
    int replies;
    int answers;
    int stride;
    Millis patience;
    bool blocks;
    const Script* script;
    TimePoint asked_at;
    Callback<Reply> done;
    std::optional<Error> error{};  // The first.
    bool failed = false;           // A reply that belongs to the answer is an error.
    Reply answer{};
    std::size_t gathered_bytes = 0;
    Cancellation cancellation{};
    bool withdrawn = false;
  };

  void Greet();
  void OnGreeted(const Result<Reply>& reply);
  void LogIn(const Login& login, Callback<Ok> done);
  void WriteGathered();
  void WithdrawCancelled();
  void OnBytes(std::string_view bytes);
  void OnReply(Reply reply);
  void CheckDeadline();
  void Close(Error error);

  const Dialer& dialer_;
  const Address address_;
  Handlers handlers_;
  State state_ = State::kOpening;
  bool connected_ = false;
  bool has_login_ = false;
  TimePoint heard_at_ = Clock::now();  // Silence is counted from here.
  std::deque<Waiting> waiting_;
  RoundTrip round_trip_;
  std::string gathered_;
  bool dispatching_ = false;  // Replies are being handed out.
  std::set<const Script*> loaded_;
  ReplyParser parser_;
  Timer deadline_;
  std::unique_ptr<Socket> socket_;
  Lifetime lifetime_;
};

}  // namespace redisstream
