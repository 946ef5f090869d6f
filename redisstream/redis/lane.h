#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>

#include "redisstream/redis/links.h"

namespace redisstream {

// A path to Redis with connections of its own, so that its requests never queue behind another
// lane's. It follows redirects, and keeps the requests for one key in order while it does.
// Destroying it drops the callbacks that have not run; they must not destroy it themselves.
class Lane {
 public:
  enum class Mode {
    kPatient,   // Waits out an outage until the request's deadline.
    kFailFast,  // Reports the first failure, for a caller that has its own repair.
  };

  Lane(Network& network, Mode mode);

  // An error's kind says whether the request may have run: only kUnanswered leaves that open.
  // A request that is not yet sent by `deadline` fails; the default is writeTimeout from now.
  void Send(Request request, Callback<Reply> done, TimePoint deadline = {});

  [[nodiscard]] Millis write_timeout() const { return network_.dialer.reply_timeout; }

  // For a request that is made now. One writeTimeout may pass in waiting for its reply, which
  // leaves another for sending it again.
  [[nodiscard]] std::shared_ptr<Resending> AllowResending() const {
    return std::make_shared<Resending>(Resending{Clock::now() + 2 * write_timeout()});
  }

  // Ends every request soon, with its reply if Redis has one. The lane stays usable.
  void Interrupt();

 private:
  struct Job {
    Request request;
    Callback<Reply> done;
    TimePoint deadline;
    std::uint64_t number;
    std::optional<Error> setback{};
    std::optional<Address> ask{};
    int redirects = 0;

    [[nodiscard]] const Script* OrderedScript() const {
      return request.any_order ? nullptr : request.script;
    }

    // However a resent write fails, its first copy may have run.
    void Fail(Error error) const {
      if (request.resending && request.resending->needed) error.kind = ErrorKind::kUnanswered;
      done(std::move(error));
    }
  };
  using JobPtr = std::shared_ptr<Job>;

  // Held jobs wait for those in flight, which may yet come back to be sent before them.
  struct Queue {
    // Another connection, or a script that is cached when the one in flight is not, would let a
    // job run while an earlier one is turned back.
    [[nodiscard]] bool CouldOvertake(const Connection* next_via, const Script* next_script) const {
      if (in_flight == 0) return false;
      return next_via != via ||
             (script != nullptr && next_script != nullptr && next_script != script);
    }

    int in_flight = 0;
    const Connection* via = nullptr;
    int scripts_in_flight = 0;  // Of those that keep their order. They are all `script`.
    const Script* script = nullptr;
    std::map<std::uint64_t, JobPtr> held;
    TimePoint not_before;
    std::optional<Backoff> backoff;
  };

  void Advance(const std::string& key);
  void AdvanceAll();
  bool TryToSend(const JobPtr& job, Queue& queue);
  void OnAnswer(const JobPtr& job, const Address& from, Result<Reply> reply);
  bool FollowRedirect(Job& job, const Address& from, Error& error) const;
  void Fail(const JobPtr& job, Error error);

  Network& network_;
  const Mode mode_;
  std::uint64_t next_number_ = 0;
  std::uint64_t interrupted_below_ = 0;
  std::unordered_map<std::string, Queue> queues_;
  Timer retry_;
  Links links_;
  Lifetime lifetime_;
};

}  // namespace redisstream
