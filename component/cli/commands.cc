#include "component/cli/commands.h"

#include <iostream>

#include "component/cli/actions.h"
#include "component/cli/migrate.h"

namespace redisstream::cli {
namespace {

using Action = void (*)(Context&);

// Runs `work`, and prints what it has to say.
int Run(const std::function<void(Output&)>& work, bool as_json) {
  Output output;
  try {
    work(output);
  } catch (const Failure& failure) {
    output.Fail(failure.what());
  }
  as_json ? output.PrintJson(std::cout) : output.PrintText(std::cout, std::cerr);
  if (std::cout.flush()) return output.ExitStatus();
  std::cerr << "error: cannot write the output; any change has been made all the same\n";
  return 1;
}

// A command's own parameters, with those that say which Component it is about.
std::vector<Parameter> WithManifest(Arguments& a, std::vector<Parameter> own) {
  own.insert(own.begin(), {"MANIFEST", "A Component's YAML file, its folder, or - for stdin",
                           &a.manifest, true});
  own.insert(own.end(),
             {{"--component", "Which Component, if there are several", &a.component},
              {"--set", "KEY=VALUE: replaces a setting, or supplies a secret", &a.overrides},
              {"--app-id", "Fills {appID} and an unset consumerID (APP_ID)", &a.app_id},
              {"--pod-name", "Fills {podName} (POD_NAME)", &a.pod_name},
              {"--namespace", "Fills {namespace}, with the app ID (NAMESPACE)", &a.dapr_namespace},
              {"--json", "Print JSON instead of tables", &a.json}});
  return own;
}

Command Make(Arguments& a, std::string name, std::string help, Action action,
             std::vector<Parameter> own) {
  const auto work = [action, &a](Output& output) {
    Context context(a, output);
    action(context);
  };
  // `tail` prints its own JSON, a line for each message, and no object may follow those.
  return {std::move(name), std::move(help), WithManifest(a, std::move(own)),
          [work, action, &a] { return Run(work, a.json && action != FollowTopic); }};
}

Command MakeCheck(Arguments& a) {
  return {"check", "Validate manifests, and try them against Redis",
          WithManifest(a, {{"MORE", "Other files and folders that daprd reads", &a.more_manifests},
                           {"--offline", "Do not connect to Redis", &a.offline},
                           {"--name", "The sidecar's --name (REDISSTREAM_NAME)", &a.socket_name}}),
          [&a] { return Run([&a](Output& output) { Check(a, output); }, a.json); }};
}

Command MakeMigrate(Arguments& a) {
  return {"migrate",
          "Print a pubsub.redis manifest with the type swapped and a policy chosen",
          {{"MANIFEST", "A Component's YAML file, or - for stdin", &a.manifest, true},
           {"--component", "Only this Component; by default, each in the file", &a.component},
           {"--name", "The sidecar's --name (REDISSTREAM_NAME)", &a.socket_name}},
          [&a] { return Run([&a](Output& output) { Migrate(a, output); }, /*as_json=*/false); }};
}

}  // namespace

std::vector<Command> Commands(Arguments& a) {
  const Parameter topic{"TOPIC", "The topic's stream", &a.topic, true};
  const Parameter any_topic{"TOPIC", "One stream; by default, all", &a.topic};
  const Parameter group{"--group", "The group; by default, the manifest's consumerID", &a.group};
  const Parameter yes{"--yes", "Do it; without this, only show what would be done", &a.yes};
  const Parameter stream{"--stream", "The dead-letter stream, if not the manifest's", &a.stream};
  const Parameter id{"--id", "Only this dead letter; may be repeated", &a.ids};
  const Parameter limit{"--limit", "At most this many, oldest first", &a.limit};
  const std::string positions =
      "start, tail, a time ago such as 15m, an RFC 3339 time, or the ID to go on after";
  const Parameter data{"--data", "Show the payloads too", &a.data};

  const std::vector<Command> dead_letters{
      Make(a, "list", "Show a group's dead letters, the oldest 100 by default", ListDeadLetters,
           {topic, group, stream, id, limit, data}),
      Make(
          a, "replay", "Deliver them again to that group alone", ReplayDeadLetters,
          {topic,
           group,
           stream,
           id,
           limit,
           {"--republish", "Where the original is trimmed, publish to every group", &a.republish}}),
      Make(a, "purge", "Delete them", PurgeDeadLetters, {topic, group, stream, id, limit, yes})};
  const std::vector<Command> groups{
      Make(a, "create", "Create a durable group ahead of its first subscriber", CreateGroup,
           {topic, group, {"--at", positions, &a.position}}),
      Make(a, "reset", "Move a group that has no subscriber", ResetGroup,
           {topic, group, {"--to", positions, &a.position, true}, yes}),
      Make(a, "delete", "Delete a group that has no subscriber", DeleteGroup, {topic, group, yes}),
      Make(a, "prune", "Delete the idle groups that the built-in component left", PruneGroups,
           {any_topic, {"--idle", "How long a group must have been idle (24h)", &a.idle}, yes})};
  const std::vector<Command> scheduled{
      Make(a, "list", "Show a topic's delayed messages, the next 100 by default", ListScheduled,
           {topic,
            {"--id", "Only this CloudEvent ID; may be repeated", &a.ids},
            {"--limit", "At most this many, soonest first", &a.limit},
            data}),
      Make(a, "cancel", "Delete delayed messages before they are due", CancelScheduled,
           {topic, {"--id", "The ID that list shows; may be repeated", &a.ids, true}, yes})};
  return {MakeCheck(a),
          MakeMigrate(a),
          Make(a, "inspect", "Show streams, groups, members and roles", Inspect, {any_topic}),
          Make(a, "tail", "Follow a topic's messages, without joining a group", FollowTopic,
               {topic,
                {"--from", positions, &a.position},
                {"--limit", "Stop after this many", &a.limit},
                {"--no-follow", "Stop at the stream's present end", &a.no_follow},
                data}),
          Make(a, "pending", "Show who holds a group's unacked messages", ListPending,
               {topic, group, limit, data}),
          {"scheduled", "List or cancel delayed messages", {}, {}, scheduled},
          {"dead-letters", "List, replay or purge given-up messages", {}, {}, dead_letters},
          {"group", "Create, reset, delete or prune consumer groups", {}, {}, groups}};
}

}  // namespace redisstream::cli
