// The master that a set of sentinels agree on.
#include <algorithm>
#include <map>

#include "redisstream/redis/sentinel_watch.h"
#include "redisstream/redis/topology.h"

namespace redisstream {
namespace {

class Sentinels : public Topology {
 public:
  Sentinels(const Dialer& dialer, std::vector<Address> listed, const ConnectionSettings& settings,
            Reporter report)
      : credentials_(FixedCredentials(dialer.loop,
                                      {settings.sentinel_username, settings.sentinel_password},
                                      "sentinelUsername and sentinelPassword")),
        dialer_{dialer.loop, *credentials_,       dialer.tls,
                0,           dialer.dial_timeout, dialer.reply_timeout},
        listed_(std::move(listed)),
        name_(settings.sentinel_master),
        report_(std::move(report)),
        rewatch_(dialer.loop, [this] { Rewatch(); }) {
    Rewatch();
  }

  // A sentinel promotes a replica without stopping the old master, whose later writes are then
  // lost. So nothing is sent from the start of a failover until its outcome is known.
  Result<Address> Locate(std::string_view /*key*/) override {
    if (paused_) return Error{ErrorKind::kUnsent, "Sentinel is failing over " + name_};
    if (master_) return master_->master;
    std::optional<Error> trouble;
    bool hopeless = true;
    for (const Address& address : listed_) {
      const auto& view = watches_.at(address)->view();
      if (view.ok()) continue;
      const bool denied = view.error().kind == ErrorKind::kDenied;
      if (denied || !trouble) trouble = view.error();
      hopeless = hopeless && denied;
    }
    return Error{hopeless ? ErrorKind::kDenied : ErrorKind::kUnsent,
                 trouble ? trouble->message : "no sentinel has named a master"};
  }

  void ReportFailure(const Address& /*address*/) override {
    for (const auto& [address, watch] : watches_) watch->AskSoon();
  }

 private:
  // Only the sentinel that leads a failover announces its start, so all of them are watched.
  void Rewatch() {
    std::set<Address> wanted(listed_.begin(), listed_.end());
    for (const auto& [address, watch] : watches_) {
      if (!watch->view().ok()) continue;
      wanted.insert(address);
      wanted.insert(watch->peers().begin(), watch->peers().end());
    }
    std::erase_if(watches_, [&](const auto& pair) { return !wanted.contains(pair.first); });
    for (const Address& address : wanted) {
      auto& watch = watches_[address];
      if (!watch) {
        watch = std::make_unique<SentinelWatch>(
            dialer_, address, name_, [this] { Decide(); },
            [this](const Error& error) { WarnOfPolling(error); });
      }
    }
  }

  void WarnOfPolling(const Error& refusal) {
    if (std::exchange(warned_of_polling_, true)) return;
    report_.Warn(
        "a sentinel refused SUBSCRIBE, so a failover is noticed late and can lose writes: " +
        refusal.message + "; allow +subscribe &+try-failover &+switch-master");
  }

  void Decide() {
    rewatch_.After(0ms);
    const SentinelWatch::View* newest = nullptr;
    std::size_t answers = 0;
    bool failing_over = false;
    for (const auto& [address, watch] : watches_) {
      if (!watch->view().ok()) continue;
      const SentinelWatch::View& view = *watch->view();
      ++answers;
      if (view.failing_over) {
        // Our view of the leader can be older than that of a sentinel which has moved on.
        failing_over = failing_over || !master_ || view.master == master_->master;
      } else if (newest == nullptr || view.epoch > newest->epoch) {
        newest = &view;
      }
    }
    if (answers > 0) {
      unwatched_.Clear(report_);
    } else if (master_) {
      unwatched_.Fail(report_, "no sentinel answers for " + name_ + "; still using " +
                                   master_->master.ToString() +
                                   ", and a failover would go unnoticed");
    }
    // A lower epoch is a sentinel that is behind, unless most say so: then they were set up anew.
    const bool adopt = newest != nullptr && (!master_ || newest->epoch > master_->epoch ||
                                             (!failing_over && answers * 2 > watches_.size()));
    const bool moved = adopt && master_ && newest->master != master_->master;
    const bool was_known = master_ && !paused_;
    if (adopt) master_ = *newest;
    paused_ = failing_over && !moved;
    if (moved) report_.Note("Sentinel moved " + name_ + " to " + master_->master.ToString());
    if (moved || !was_known) on_change(moved);
  }

  std::unique_ptr<Credentials> credentials_;
  const Dialer dialer_;
  const std::vector<Address> listed_;
  const std::string name_;
  Reporter report_;
  std::map<Address, std::unique_ptr<SentinelWatch>> watches_;
  std::optional<SentinelWatch::View> master_;
  bool paused_ = false;
  bool warned_of_polling_ = false;
  FaultState unwatched_;
  Timer rewatch_;
};

}  // namespace

std::unique_ptr<Topology> SentinelTopology(const Dialer& dialer, std::vector<Address> sentinels,
                                           const ConnectionSettings& settings, Reporter report) {
  return std::make_unique<Sentinels>(dialer, std::move(sentinels), settings, std::move(report));
}

}  // namespace redisstream
