// Runs seeds, each in a process of its own: that keeps them apart, and outlives a crash.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <set>

#include "tests/sim/dice.h"
#include "tests/sim/world.h"

namespace redisstream::sim {
namespace {

struct Totals {
  std::uint64_t messages = 0;
  std::uint64_t faults = 0;
  std::uint64_t deliveries = 0;
  std::uint64_t dead_letters = 0;
  std::uint64_t parkings = 0;
  std::uint64_t seconds = 0;

  void operator+=(const Totals& other) {
    messages += other.messages;
    faults += other.faults;
    deliveries += other.deliveries;
    dead_letters += other.dead_letters;
    parkings += other.parkings;
    seconds += other.seconds;
  }

  [[nodiscard]] std::string Describe() const {
    return Cat(messages, " confirmed messages, ", faults, " faults, ", deliveries, " deliveries, ",
               dead_letters, " dead letters, ", parkings, " parkings, ", seconds,
               " simulated seconds");
  }
};

Totals TotalsOf(const World& world) {
  const History& history = world.record().history;
  Totals totals{.faults = world.faults(),
                .deliveries = history.deliveries.size(),
                .parkings = history.parkings,
                .seconds = static_cast<std::uint64_t>((history.end - kStart) / 1s)};
  for (const Publication& message : history.messages) {
    if (message.outcome == Publication::Outcome::kConfirmed) ++totals.messages;
    totals.dead_letters += message.letters.size();
  }
  return totals;
}

// Explains the first violation of each check.
void Report(const World& world, std::uint64_t seed, const std::vector<Violation>& violations) {
  std::set<std::string_view> explained;
  for (const Violation& violation : violations) {
    if (!explained.insert(violation.check).second) continue;
    std::cout << "\nseed " << seed << " breaks '" << violation.check << "' ("
              << std::ranges::count(violations, violation.check, &Violation::check)
              << " found): " << violation.what << "\n  " << world.scenario().Describe() << '\n';
    world.record().trace.Explain(violation);
  }
}

[[noreturn]] void PlaySeed(const Options& options, std::uint64_t seed,
                           const std::filesystem::path& folder, Totals& totals) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Dice().seed(seed);
  World world(options, folder);
  if (options.echo != Trace::Echo::kNothing) std::cout << world.scenario().Describe() << '\n';
  world.Run();
  const std::vector<Violation> violations = Check(world.record().history);
  Report(world, seed, violations);
  const Totals own = TotalsOf(world);
  totals += own;
  std::cout << "seed " << seed << ": " << own.Describe() << ", digest "
            << Cat(std::hex, world.record().trace.digest()) << '\n'
            << std::flush;
  std::_Exit(violations.empty() ? 0 : 1);
}

bool Passes(const Options& options, std::uint64_t seed, Totals& totals) {
  std::string folder = std::filesystem::temp_directory_path() / "simulator-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) Abandon("cannot make " + folder);
  std::cout << std::flush;
  const pid_t child = fork();
  if (child < 0) Abandon("cannot fork");
  if (child == 0) PlaySeed(options, seed, folder, totals);
  int status = 0;
  waitpid(child, &status, 0);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  if (WIFSIGNALED(status))
    std::cout << "seed " << seed << " died of signal " << WTERMSIG(status) << '\n';
  return status == 0;
}

std::string ReplayCommand(std::string_view program, const Options& options, std::uint64_t seed) {
  const char* server = std::getenv("REDIS_SERVER");  // NOLINT(concurrency-mt-unsafe): one thread.
  return Cat(server == nullptr ? "" : Cat("REDIS_SERVER=", server, ' '), program, " --seed ", seed,
             options.length == Options().length ? "" : Cat(" --length ", options.length),
             options.sabotage_name.empty() ? "" : " --sabotage " + options.sabotage_name,
             " --trace events");
}

int RunSeeds(std::string_view program, const Options& options) {
  void* shared =
      mmap(nullptr, sizeof(Totals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (shared == MAP_FAILED) Abandon("cannot share memory");
  Totals& totals = *new (shared) Totals;
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(options.seconds);
  constexpr std::uint64_t kMostFailures = 10;
  std::uint64_t seeds = 0;
  std::uint64_t failures = 0;
  const auto enough = [&] {
    return seeds >= options.seeds && totals.messages >= options.messages &&
           totals.faults >= options.faults && std::chrono::steady_clock::now() >= end;
  };
  while (!enough() && failures < kMostFailures) {
    const std::uint64_t seed = options.first_seed + seeds++;
    if (Passes(options, seed, totals)) continue;
    ++failures;
    std::cout << "seed " << seed << " FAILED; replay: " << ReplayCommand(program, options, seed)
              << '\n';
  }
  std::cout << "total: " << seeds << " seeds, " << failures << " failed, " << totals.Describe()
            << '\n';
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace redisstream::sim

int main(int argc, char** argv) try {
  using redisstream::sim::Options;
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (!arguments.empty() && arguments.front() == "--help") {
    std::cout << Options::Usage();
    return 0;
  }
  const auto options = Options::Parse(arguments);
  if (options.ok()) return redisstream::sim::RunSeeds(argv[0], *options);
  std::cerr << "simulator: " << options.error().message << "\n\n" << Options::Usage();
  return 2;
} catch (const std::exception& error) {
  std::cerr << "simulator: " << error.what() << '\n';
  return 2;
}
