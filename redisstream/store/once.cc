#include "redisstream/store/once.h"

#include <algorithm>

namespace redisstream {
namespace {

// A copy that we have given up can reach Redis for as long as TCP retransmits it.
constexpr Millis kShortestReceipt = 10min;

// Redis must remember a call for as long as it may be resent, and then while that copy travels.
Millis ShortestMemory(const Lane& lane) { return 3 * lane.write_timeout(); }

// Redis stores a number in less memory than text.
std::int64_t RandomCallNumber() {
  constexpr std::size_t kHexDigits = 12;
  return std::stoll(RandomToken().substr(0, kHexDigits), nullptr, 16);
}

}  // namespace

OnceCall::OnceCall(Backend& backend, std::string_view script, const std::vector<std::string>& keys,
                   Millis duplicate_window)
    : ScriptCall(script, keys),
      lane_(backend.router.data()),
      topic_(keys.front()),
      window_(duplicate_window) {
  if (window_ != kOff) With("call", RandomCallNumber()).With("window", window_);
}

std::string OnceCall::Seen(const std::string& identity) {
  if (receipt_.empty() && (identity.empty() || window_ < ShortestMemory(lane_))) WantReceipt();
  return identity.empty() ? "" : std::to_string(AddKey(topic_.Seen(identity)));
}

void OnceCall::WantReceipt(const std::string& name) {
  receipt_ = topic_.Receipt(name.empty() ? RandomToken() : name);
}

void OnceCall::Send(TimePoint deadline, Callback<Reply> done) {
  if (!receipt_.empty()) {
    AddKey(receipt_);
    With("receipt", std::max(kShortestReceipt, ShortestMemory(lane_)));
  }
  const auto resending = lane_.AllowResending();
  auto answered = [&lane = lane_, resending, receipt = std::move(receipt_),
                   done = std::move(done)](Result<Reply> reply) {
    // If this fails, the receipt expires.
    if (reply.ok() && !receipt.empty() && !resending->needed)
      lane.Send({receipt, {"UNLINK", receipt}}, [](const Result<Reply>&) {});
    done(std::move(reply));
  };
  lane_.Send(Resent(resending).ToRequest(), std::move(answered), deadline);
}

}  // namespace redisstream
