#include "redisstream/store/registry.h"

#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {
namespace {

// An Entra ID user's name is known only from a token, so its client ID stands in.
std::string UserOf(const ConnectionSettings& settings) {
  if (settings.use_entra) return "entra-" + settings.azure_client_id;
  const bool logs_in = !settings.password.empty() || !settings.password_file.empty();
  return logs_in && !settings.username.empty() ? settings.username : "default";
}

std::vector<Registration> RegistrationsIn(const Reply& pairs) {
  std::vector<Registration> topics;
  for (std::size_t i = 0; i + 1 < pairs.items.size(); i += 2) {
    topics.push_back({pairs.items[i].text, pairs.items[i + 1].text});
  }
  return topics;
}

void Stamp(Lane& lane, ScriptCall& call, const std::vector<std::string>& topics,
           Callback<bool> done) {
  for (const std::string& topic : topics) call.Item(topic);
  const auto parse = [](Reply& reply) { return Fields(reply).Flag("managed"); };
  call.With("stamp", RandomToken()).Run(lane, parse, std::move(done));
}

}  // namespace

Registry::Registry(Backend& backend, const ConnectionSettings& settings)
    : backend_(backend), keys_(RegistryKeys(UserOf(settings))) {}

void Registry::Register(const std::string& topic, std::optional<std::int64_t> due,
                        Callback<bool> done) {
  ScriptCall call("register", keys_);
  if (due) call.With("due", *due);
  Stamp(backend_.router.control(), call, {topic}, std::move(done));
}

void Registry::Renew(const std::vector<std::string>& topics, Callback<bool> done) {
  ScriptCall call("register", keys_);
  Stamp(backend_.router.control(), call.With("renewal", true), topics, std::move(done));
}

void Registry::NoteUse(const std::vector<std::string>& topics, Callback<bool> done) {
  ScriptCall call("register", keys_);
  Stamp(backend_.router.control(), call.With("if_listed", true), topics, std::move(done));
}

void Registry::Conclude(const Registration& seen, std::optional<std::int64_t> due, bool forget,
                        Callback<Ok> done) {
  ScriptCall call("conclude", keys_);
  if (due) call.With("due", *due);
  call.With("topic", seen.topic)
      .With("stamp", seen.stamp)
      .With("forget", forget)
      .Run(backend_.router.control(), std::move(done));
}

void Registry::Elect(const std::string& token, bool stand, Millis lease, Callback<Election> done) {
  const auto parse = [&clock = backend_.clock, asked = Clock::now()](Reply& reply) {
    const Fields fields(reply);
    clock.Sample(fields.Number("now"), asked);
    Election election{fields.Flag("held"),
                      fields.Text("manager"),
                      fields.Text("epoch"),
                      {},
                      fields.NumberIfAny("next_due")};
    for (Reply& item : fields.List("due")) {
      const Fields row(item);
      election.due.push_back({row.Text("topic"), row.Text("stamp")});
    }
    return election;
  };
  ScriptCall("elect", keys_)
      .With("token", token)
      .With("stand", stand)
      .With("lease", lease)
      .Run(backend_.router.control(), parse, std::move(done));
}

void Registry::Resign(const std::string& token, Callback<Ok> done) {
  ScriptCall("resign", {keys_[0]})
      .With("role", "manager")
      .With("token", token)
      .Run(backend_.router.control(), std::move(done));
}

void Registry::List(const std::string& cursor, Callback<RegistryPage> done) {
  backend_.router.control().Send(
      {keys_[1], {"HSCAN", keys_[1], cursor, "COUNT", std::to_string(kTopicsInAPage)}},
      [done = std::move(done)](const Result<Reply>& reply) {
        if (!reply.ok()) return done(reply.error());
        done(RegistryPage{RegistrationsIn(reply->At(1)), reply->At(0).text});
      });
}

}  // namespace redisstream
