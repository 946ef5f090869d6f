// Redis Cluster's slot map: loaded from a node, and corrected by redirects in between.
#include <algorithm>
#include <map>

#include "redisstream/redis/slot.h"
#include "redisstream/redis/topology.h"

namespace redisstream {
namespace {

constexpr Millis kLoadInterval = 500ms;

class Cluster : public Topology {
 public:
  Cluster(const Dialer& dialer, std::vector<Address> seeds)
      : dialer_(dialer),
        seeds_(std::move(seeds)),
        nodes_(seeds_),
        load_(dialer.loop, [this] { Load(); }) {
    RequestLoad();
  }

  // Any node can say where a slot lives. That also serves a user who may not run CLUSTER SLOTS.
  Result<Address> Locate(std::string_view key) override {
    const std::size_t owner = owners_[SlotOf(key)];
    return nodes_[owner == kUnknown ? guide_ : owner];
  }

  void ReportFailure(const Address& address) override {
    const auto node = IndexOf(address);
    std::replace(owners_.begin(), owners_.end(), node, kUnknown);
    if (node == guide_) guide_ = (guide_ + 1) % nodes_.size();
    RequestLoad();
  }

  bool Redirected(std::size_t slot, const Address& to, bool for_good) override {
    if (for_good) {
      owners_[slot % kSlotCount] = IndexOf(to);
      RequestLoad();
    }
    return true;
  }

 private:
  static constexpr std::uint16_t kUnknown = UINT16_MAX;

  std::uint16_t IndexOf(const Address& address) {
    auto found = std::find(nodes_.begin(), nodes_.end(), address);
    if (found == nodes_.end()) found = nodes_.insert(found, address);
    return static_cast<std::uint16_t>(found - nodes_.begin());
  }

  void RequestLoad() { load_.NoLaterThan(std::max(Clock::now(), loaded_at_ + kLoadInterval)); }

  // A silent node must not hold us up, so while nothing is answered one more is asked each time.
  void Load() {
    loaded_at_ = Clock::now();
    RequestLoad();
    for (std::size_t step = 0; step < nodes_.size(); ++step) {
      const Address& node = nodes_[(guide_ + step) % nodes_.size()];
      if (!asking_.contains(node)) return Ask(node);
    }
  }

  void Ask(const Address& node) {
    const auto ready = [this, node] {
      asking_.at(node)->Send({"", {"CLUSTER", "SLOTS"}}, [this, node](const Result<Reply>& reply) {
        if (reply.ok() || reply.error().kind != ErrorKind::kUnanswered) OnAnswer(node, reply);
      });
    };
    const auto closed = [this, node](const Error& /*error*/) {
      DestroyLater(dialer_.loop, std::move(asking_.extract(node).mapped()));
      if (answered_.erase(node) == 0) ReportFailure(node);
      on_change(false);
    };
    asking_[node] =
        std::make_unique<Connection>(dialer_, node, Connection::Handlers{ready, closed});
  }

  void OnAnswer(const Address& node, const Result<Reply>& reply) {
    // A node that was reset knows no slots. Closing it unanswered moves on to the next.
    if (reply.ok() && reply->items.empty()) return asking_.at(node)->Finish();
    load_.At(kNever);
    guide_ = IndexOf(node);
    if (reply.ok()) Adopt(*reply, node);
    for (const auto& [asked, connection] : asking_) {
      answered_.insert(asked);
      connection->Finish();
    }
  }

  // Each range is: first slot, last slot, the master, then its replicas.
  void Adopt(const Reply& ranges, const Address& asked) {
    nodes_ = seeds_;
    guide_ = IndexOf(asked);
    std::fill(owners_.begin(), owners_.end(), kUnknown);
    for (const Reply& range : ranges.items) {
      std::uint16_t master = kUnknown;
      for (std::size_t i = 2; i < range.items.size(); ++i) {
        const std::string& host = range.At(i).At(0).text;
        const std::uint16_t node =
            IndexOf({host.empty() ? asked.host : host, std::to_string(range.At(i).At(1).Number())});
        if (i == 2) master = node;
      }
      const auto last = static_cast<std::size_t>(range.At(1).Number());
      for (auto slot = static_cast<std::size_t>(range.At(0).Number());
           slot <= last && slot < kSlotCount; ++slot) {
        owners_[slot] = master;
      }
    }
  }

  const Dialer& dialer_;
  const std::vector<Address> seeds_;
  std::vector<Address> nodes_;
  std::vector<std::uint16_t> owners_ = std::vector<std::uint16_t>(kSlotCount, kUnknown);
  std::size_t guide_ = 0;  // The node to ask about what we do not know.

  TimePoint loaded_at_;
  Timer load_;
  std::map<Address, std::unique_ptr<Connection>> asking_;
  std::set<Address> answered_;  // Those of asking_ whose question is settled.
};

}  // namespace

std::unique_ptr<Topology> ClusterTopology(const Dialer& dialer, std::vector<Address> seeds) {
  return std::make_unique<Cluster>(dialer, std::move(seeds));
}

}  // namespace redisstream
