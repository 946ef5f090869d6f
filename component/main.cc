#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <span>

#include "component/cli/commands.h"
#include "component/launcher.h"
#include "component/ops/socket_file.h"
#include "component/process.h"
#include "redisstream/io/system.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

// Adds a flag whose value `store` takes, or refuses by returning false.
CLI::Option* AddFlag(CLI::App& app, const std::string& flag, const std::string& help,
                     const std::string& expected,
                     const std::function<bool(const std::string&)>& store) {
  const auto check = [=](const std::string& text) {
    if (!store(text))
      throw CLI::ValidationError(flag, Quoted(text) + " is not valid; expected " + expected);
  };
  return app.add_option_function<std::string>(flag, check, help);
}

CLI::Option* AddAddress(CLI::App& app, const std::string& flag, const std::string& help,
                        std::optional<Address>& field) {
  const auto store = [&field](const std::string& text) {
    const auto address = Address::Parse(text.starts_with(':') ? "0.0.0.0" + text : text);
    if (address.ok() && !address->port.empty()) field = *address;
    return field.has_value();
  };
  return AddFlag(app, flag, help, "HOST:PORT", store)->type_name("HOST:PORT");
}

CLI::Option* AddChoice(CLI::App& app, const std::string& flag,
                       const std::vector<std::string>& choices, std::string& field) {
  const std::string listed = Join(choices, ", ");
  return AddFlag(app, flag, "One of " + listed, "one of " + listed,
                 [choices, &field](const std::string& text) {
                   field = Lower(text);
                   return std::find(choices.begin(), choices.end(), field) != choices.end();
                 })
      ->default_str(field);
}

void AddFlags(CLI::App& app, Options& options) {
  AddFlag(app, "--name", "Names the socket, and so the type: pubsub.NAME", "a file name",
          [&](const std::string& text) {
            options.name = text;
            return !text.empty() && !Contains(text, "/") && !text.starts_with('.');
          })
      ->envname("REDISSTREAM_NAME")
      ->default_str(options.name);
  options.socket_folder = Environment("DAPR_COMPONENT_SOCKETS_FOLDER");
  if (options.socket_folder.empty()) options.socket_folder = "/tmp/dapr-components-sockets";
  app.add_option("--socket-folder", options.socket_folder, "Where daprd looks for sockets")
      ->envname("DAPR_COMPONENTS_SOCKETS_FOLDER")
      ->capture_default_str();
  AddFlag(app, "--socket-mode", "Who may connect", "an octal mode, such as 0660",
          [&](const std::string& text) {
            if (text.empty() || text.size() > 4 ||
                text.find_first_not_of("01234567") != std::string::npos)
              return false;
            options.socket_mode = static_cast<unsigned>(std::stoul(text, nullptr, 8));
            return options.socket_mode <= 0777;
          })
      ->envname("REDISSTREAM_SOCKET_MODE")
      ->default_str("0666");
  AddChoice(app, "--log-level", {"debug", "info", "warn", "error"}, options.log_level)
      ->envname("REDISSTREAM_LOG_LEVEL");
  AddChoice(app, "--log-format", {"text", "json"}, options.log_format)
      ->envname("REDISSTREAM_LOG_FORMAT");
  AddAddress(app, "--http-address", "Serve /healthz, /readyz and /metrics here",
             options.http_address)
      ->envname("REDISSTREAM_HTTP_ADDRESS");
  AddAddress(app, "--restart-daprd",
             "daprd's HTTP address: ask it to exit if it has outlived an earlier process of ours",
             options.restart_daprd)
      ->envname("REDISSTREAM_RESTART_DAPRD");
  AddChoice(app, "--restart-daprd-by", {"exit", "sighup"}, options.restart_daprd_by)
      ->envname("REDISSTREAM_RESTART_DAPRD_BY");
  app.add_option("--daprd-api-folder", options.daprd_api_folder,
                 "For --restart-daprd: daprd's --unix-domain-socket folder, if it has one")
      ->envname("REDISSTREAM_DAPRD_API_FOLDER");
  AddFlag(app, "--shutdown-grace", "How long to go on serving daprd after SIGTERM",
          "a duration, such as 5s",
          [&](const std::string& text) {
            options.shutdown_grace = ParseDuration(text).value_or(-1ms);
            return options.shutdown_grace >= 0ms;
          })
      ->envname("REDISSTREAM_SHUTDOWN_GRACE")
      ->default_str(FormatDuration(options.shutdown_grace));
  AddFlag(app, "--daprd-idle-timeout", "How long daprd keeps a connection that it does not use",
          "a duration, such as 30m",
          [&](const std::string& text) {
            options.daprd_idle_timeout = ParseDuration(text).value_or(-1ms);
            return options.daprd_idle_timeout >= 0ms;
          })
      ->envname("REDISSTREAM_DAPRD_IDLE_TIMEOUT")
      ->default_str(FormatDuration(options.daprd_idle_timeout));
  AddFlag(app, "--memory-budget", "For messages that are read ahead or wait to be published",
          "a size of at least 1Mi, such as 128Mi",
          [&](const std::string& text) {
            const std::int64_t bytes = ParseBytes(text).value_or(0);
            options.memory_budget = static_cast<std::size_t>(bytes);
            return bytes >= std::int64_t{1} << 20;
          })
      ->envname("REDISSTREAM_MEMORY_BUDGET")
      ->default_str(std::to_string(options.memory_budget >> 20) + "Mi");
}

// For hooks and health checks in an image that has no shell.
void AddWaitCommand(CLI::App& parent, const Options& options, Millis& timeout,
                    std::function<int()>& run) {
  CLI::App& app = *parent.add_subcommand("wait", "Wait until the component's socket is listening");
  app.fallthrough();
  AddFlag(app, "--timeout", "When to give up, with exit status 1", "a duration, such as 5s",
          [&](const std::string& text) {
            timeout = ParseDuration(text).value_or(-1ms);
            return timeout >= 0ms;
          })
      ->default_str(FormatDuration(timeout));
  app.callback([&] {
    run = [&] {
      const Status status = SocketFile::Await(options.socket_folder, options.name, timeout);
      if (!status.ok()) std::cerr << "dapr-redisstream: " << status.error().message << '\n';
      return status.ok() ? 0 : 1;
    };
  });
}

CLI::Option* AddParameter(CLI::App& app, const cli::Parameter& parameter) {
  const auto& [name, help, target, required] = parameter;
  if (auto* const* flag = std::get_if<bool*>(&target)) return app.add_flag(name, **flag, help);
  if (auto* const* text = std::get_if<std::string*>(&target)) {
    // An unset shell variable must not select the default group, or every topic.
    const auto filled = [](const std::string& value) { return value.empty() ? "is empty" : ""; };
    return app.add_option(name, **text, help)->required(required)->check(filled);
  }
  return app.add_option(name, *std::get<std::vector<std::string>*>(target), help)
      ->allow_extra_args(!name.starts_with('-'))
      ->required(required);
}

// The command that is typed puts its action in `run`.
void AddCommand(CLI::App& parent, const cli::Command& command,  // NOLINT(misc-no-recursion)
                std::function<int()>& run) {
  CLI::App& app = *parent.add_subcommand(command.name, command.help);
  for (const cli::Parameter& parameter : command.parameters) AddParameter(app, parameter);
  for (const cli::Command& subcommand : command.subcommands) AddCommand(app, subcommand, run);
  if (command.run) {
    app.callback([&run, action = command.run] { run = action; });
  } else {
    app.require_subcommand(1);
  }
}

// CLI11 reads a word such as [a,b] as a list, so the command is taken from the end of `words`.
void AddRunCommand(CLI::App& parent, const Options& options, std::span<char*> words,
                   std::function<int()>& run) {
  CLI::App& app =
      *parent.add_subcommand("run", "Run dapr or daprd, and serve it for as long as it runs");
  app.fallthrough()->positionals_at_end();
  app.footer(
      "It takes the flags that `dapr-redisstream --help` lists, and makes its own socket folder.");
  const CLI::Option* command = app.add_option("COMMAND", "After --, such as: dapr run -f .")
                                   ->required()
                                   ->expected(1, -1)
                                   ->allow_extra_args();
  app.callback([&app, &options, &run, command, words] {
    const auto typed =
        words.last(static_cast<std::size_t>(std::ranges::count(app.parse_order(), command)));
    run = [&options, typed] { return Launch(options, {typed.begin(), typed.end()}); };
  });
}

int Main(int argc, char** argv) {
  CLI::App app(
      "A Dapr pluggable pub/sub component on Redis Streams. With no command, it serves daprd.",
      "dapr-redisstream");
  app.set_version_flag("--version", "dapr-redisstream " REDISSTREAM_VERSION);
  Options options;
  AddFlags(app, options);
  cli::Arguments arguments;
  std::function<int()> run = [&] { return Serve(options); };
  AddRunCommand(app, options, {argv, static_cast<std::size_t>(argc)}, run);
  for (const cli::Command& command : cli::Commands(arguments)) AddCommand(app, command, run);
  Millis wait_timeout = 1min;
  AddWaitCommand(app, options, wait_timeout, run);
  app.require_subcommand(0, 1);
  CLI11_PARSE(app, argc, argv);
  return run();
}

}  // namespace
}  // namespace redisstream

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // NOLINT(cert-err33-c)
  try {
    return redisstream::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "dapr-redisstream: " << error.what() << '\n';
    return 1;
  }
}
