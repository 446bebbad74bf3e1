#include "report/report.hpp"

#include "base/log.hpp"
#include "commands/report_examples.hpp"
#include "run/run_files.hpp"

namespace trainer::commands {
namespace {

void check(const ReportRequest& request) {
  constexpr size_t max_runs = 100;
  const std::vector<Path>& directories = request.directories;
  for (const Path& directory : directories) {
    if (report::is_sweep(directory) && directories.size() > 1)
      refuse(
          "{0} holds a sweep, which has a report of its own; to compare its trials, name those in {0}/trials",
          directory.string());
  }
  if (directories.size() > max_runs) refuse("a report is over the limit of {} runs; use a sweep's", max_runs);
  if (directories.size() > 1 && request.output.empty())
    refuse("a report of several runs needs --output FILE.html");
  const std::string extension = lowercase(request.output.extension().string());
  if (!request.output.empty() && extension != ".html" && extension != ".htm")
    refuse("--output {} must end in .html", request.output.string());
}

report::Html make_page(const ReportRequest& request, comm::Communicator& world,
                       const MakeBackend& make_backend) {
  const Path& first = request.directories.at(0);
  if (request.directories.size() > 1) return report::comparison_page(request.directories);
  if (report::is_sweep(first)) return report::sweep_page(first);
  return report::run_page(first, request.shows_samples && world.size() == 1
                                     ? gather_examples(first, world, make_backend)
                                     : report::Examples());
}

}  // namespace

void write_report(const ReportRequest& request, comm::Communicator& world, const MakeBackend& make_backend) {
  world.on_first([&] {
    check(request);
    const report::Html page = make_page(request, world, make_backend);
    const Path file =
        request.output.empty() ? request.directories[0] / run::run_files::report : request.output;
    if (file.has_parent_path()) create_directories(file.parent_path());
    write_atomically(file, {page.source()});
    log::result(file.string() + "\n");
  });
}

}  // namespace trainer::commands
