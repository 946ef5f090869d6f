#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "redisstream/model/backoff.h"
#include "redisstream/redis/connection.h"

namespace redisstream {

// Follows what one sentinel says about one master, by polling and by its events.
class SentinelWatch {
 public:
  struct View {
    Address master;
    std::int64_t epoch = 0;
    bool failing_over = false;  // `master` is being replaced, and no replica is promoted yet.
  };

  SentinelWatch(const Dialer& dialer, Address address, std::string master_name,
                std::function<void()> changed, std::function<void(const Error&)> events_refused);

  // An error while this sentinel has not told us; kDenied if a setting is wrong.
  [[nodiscard]] const Result<View>& view() const { return view_; }

  // The other sentinels that this one last knew of.
  [[nodiscard]] const std::vector<Address>& peers() const { return peers_; }

  void AskSoon();

 private:
  void Ask();
  void OnMaster(const Result<Reply>& reply);
  [[nodiscard]] View ViewOf(const Reply& fields) const;
  void Subscribe();
  void OnEvent(const Reply& event);

  const Dialer& dialer_;
  const Address address_;
  const std::string master_name_;
  std::function<void()> changed_;
  std::function<void(const Error&)> events_refused_;
  Result<View> view_;
  std::vector<Address> peers_;
  std::optional<Address> advertised_;  // Its last answer to GET-MASTER-ADDR-BY-NAME.
  bool outdated_ = false;              // An event came after the question now in flight was asked.
  Backoff backoff_{50ms, 1s};
  Timer poll_;
  std::unique_ptr<Connection> questions_;
  std::unique_ptr<Connection> events_;
};

}  // namespace redisstream
