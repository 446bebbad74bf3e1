#include "unknown_flags.hpp"

#include "base/contains.hpp"
#include "base/error.hpp"
#include "config/keys.hpp"

namespace trainer::app {
namespace {

/// The keys that a flag such as --epochs or --train.epochs may stand for.
Strings settings_named(std::string name) {
  std::ranges::replace(name, '-', '_');
  if (name == "learning_rate") name = "lr";
  if (name.find('.') != std::string::npos || config::block_named("config").find(name, "") != nullptr)
    return {name};
  Strings paths;
  for (const config::Key& top : config::block_named("config").keys) {
    if (top.block() != nullptr && top.block()->find(name, "") != nullptr)
      paths.push_back(dotted(top.name, name));
  }
  return paths;
}

}  // namespace

void refuse_unknown_flags(const Strings& arguments, const CLI::App& root) {
  const auto commands =
      root.get_subcommands([&](const CLI::App* app) { return app->get_name() == arguments[0]; });
  if (commands.empty() || contains(arguments, "--help") || contains(arguments, "-h")) return;
  Strings flags;
  for (const CLI::Option* option : commands[0]->get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (size_t i = 1; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string flag = arguments[i].substr(0, arguments[i].find('='));
    const CLI::Option* before =
        arguments[i - 1].starts_with('-') ? commands[0]->get_option_no_throw(arguments[i - 1]) : nullptr;
    const bool is_value = before != nullptr && before->get_items_expected_min() > 0;
    if (!flag.starts_with("--") || is_value || contains(flags, flag)) continue;
    Strings settings =
        commands[0]->get_option_no_throw("SETTING") != nullptr ? settings_named(flag.substr(2)) : Strings();
    if (settings.empty()) refuse("{} has no flag {}; {}", arguments[0], flag, suggest(flag, flags));
    const bool has_next = i + 1 < arguments.size() && !arguments[i + 1].starts_with("--");
    const std::string value = flag != arguments[i] ? arguments[i].substr(flag.size() + 1)
                              : has_next           ? arguments[i + 1]
                                                   : "VALUE";
    for (std::string& setting : settings) setting += "=" + value;
    refuse("there is no flag {}; settings are given as KEY=VALUE, so write {}", flag, join(settings, " or "));
  }
}

}  // namespace trainer::app
