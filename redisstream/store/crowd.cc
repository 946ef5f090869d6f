#include "redisstream/store/crowd.h"

#include <algorithm>
#include <memory>

#include "redisstream/store/group_listing.h"
#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {
namespace {

constexpr std::size_t kGroupsInAStep = 100;

// After this many, the groups are listed again, since what they need has changed.
constexpr int kMostTrimSteps = 20;

// Each step waits for the one before, and holds the visit alive until its reply.
class CrowdVisit : public std::enable_shared_from_this<CrowdVisit> {
 public:
  CrowdVisit(Backend& backend, const std::string& topic, std::int64_t now,
             std::optional<CrowdTrim> trim, Callback<CrowdFindings> done)
      : backend_(backend),
        keys_(topic),
        now_(now),
        trim_(std::move(trim)),
        done_(std::move(done)) {}

  // Our records come first, so that a group which is just being created is not taken for gone.
  void ReadRecords(const std::string& cursor) {
    constexpr std::string_view kPrefix = "group:";
    const std::string state = keys_.State();
    backend_.router.control().Send(
        {state, {"HSCAN", state, cursor, "MATCH", "group:*", "COUNT", "2000"}},
        [this, self = shared_from_this(), kPrefix](const Result<Reply>& page) {
          if (!page.ok()) return done_(page.error());
          const std::vector<Reply>& pairs = page->At(1).items;
          for (std::size_t i = 0; i < pairs.size(); i += 2)
            recorded_.insert(pairs[i].text.substr(kPrefix.size()));
          page->At(0).Flag() ? ReadRecords(page->At(0).text) : ReadGroups();
        });
  }

 private:
  void ReadGroups() {
    ListGroups(backend_, keys_.stream(),
               [this, self = shared_from_this()](Result<std::vector<ListedGroup>> groups) {
                 if (!groups.ok()) return done_(groups.error());
                 listed_ = std::move(*groups);
                 existing_ = listed_.size();
                 for (const ListedGroup& group : listed_) recorded_.erase(group.front());
                 for (const std::string& vanished : recorded_) listed_.push_back({vanished});
                 DescribeNextPage();
               });
  }

  void DescribeNextPage() {
    const std::size_t start = found_.groups.size();
    if (start >= listed_.size()) return trim_ ? StartTrimming(*trim_) : done_(std::move(found_));
    ScriptCall call("crowd_page", keys_.ForTopic());
    if (trim_) call.With("needs", trim_->needs).With("grace", trim_->terms.grace);
    for (std::size_t i = start; i < std::min(start + kGroupsInAStep, listed_.size()); ++i) {
      for (const std::string& word : listed_[i]) call.Item(word);
    }
    const auto parse = [this](Reply& reply) {
      const Fields page(reply);
      if (page.List("groups").empty()) throw MalformedReply("it describes no group");
      for (Reply& row : page.List("groups")) found_.groups.push_back(ToGroupFigures(Fields(row)));
      for (const Reply& name : page.List("to_audit")) to_audit_.push_back(name.text);
      if (trim_) trim_->needs = page.Text("needs");
      return Ok{};
    };
    call.Run<Ok>(backend_.router.control(), parse,
                 [this, self = shared_from_this()](const Status& status) {
                   status.ok() ? DescribeNextPage() : done_(status.error());
                 });
  }

  // A cut counts for the groups that are furthest behind. Later audits count for any others.
  void StartTrimming(const CrowdTrim& trim) {
    std::vector<std::pair<EntryId, std::string>> cursors;
    for (const GroupFigures& group : found_.groups) {
      if (group.exists && (group.durable() || group.attended_until > now_))
        cursors.emplace_back(group.cursor, group.name);
    }
    std::sort(cursors.begin(), cursors.end());
    cursors.resize(std::min(cursors.size(), kGroupsInAStep));
    for (auto& [cursor, name] : cursors) slowest_.push_back(std::move(name));
    TrimOnce(trim, 0);
  }

  void TrimOnce(const CrowdTrim& trim, int steps_done) {
    ScriptCall call("crowd_trim", keys_.ForTopic());
    call.With("needs", trim.needs)
        .With("listed", existing_)
        .With("grace", trim.terms.grace)
        .With("continued", trim.terms.continued || steps_done > 0)
        .With("audit", !to_audit_.empty());
    for (const std::string& name : slowest_) call.Item(name);
    const std::size_t later = to_audit_.size() - std::min(to_audit_.size(), kGroupsInAStep);
    for (std::size_t i = later; i < to_audit_.size(); ++i) call.Item(to_audit_[i]);
    const auto parse = [this, steps_done, later](Reply& reply) {
      const Fields step(reply);
      ReportTrim(backend_.report.About(keys_.stream()), step);
      if (steps_done == 0) found_.blocker = step.Text("blocker");
      found_.more_to_trim = step.Flag("more");
      if (!found_.more_to_trim) to_audit_.resize(later);  // Or it may not have reached them all.
      return Ok{};
    };
    call.Run<Ok>(backend_.router.control(), parse,
                 [this, self = shared_from_this(), &trim, steps_done](const Status& status) {
                   if (!status.ok()) return done_(status.error());
                   found_.more_to_audit = !to_audit_.empty();
                   const bool more = found_.more_to_trim || found_.more_to_audit;
                   if (more && steps_done + 1 < kMostTrimSteps)
                     return TrimOnce(trim, steps_done + 1);
                   done_(std::move(found_));
                 });
  }

  Backend& backend_;
  const TopicKeys keys_;
  const std::int64_t now_;
  std::optional<CrowdTrim> trim_;
  Callback<CrowdFindings> done_;
  std::set<std::string> recorded_;
  std::vector<ListedGroup> listed_;  // The groups that exist, and then those that have vanished.
  std::size_t existing_ = 0;
  std::vector<std::string> to_audit_;
  std::vector<std::string> slowest_;
  CrowdFindings found_;
};

}  // namespace

void VisitCrowd(Backend& backend, const std::string& topic, std::int64_t now,
                std::optional<CrowdTrim> trim, Callback<CrowdFindings> done) {
  std::make_shared<CrowdVisit>(backend, topic, now, std::move(trim), std::move(done))
      ->ReadRecords("0");
}

}  // namespace redisstream
