#include "sweep/state.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "sweep/folds.hpp"

namespace trainer::sweep {

using Json = nlohmann::ordered_json;

NLOHMANN_JSON_SERIALIZE_ENUM(Scale, {{Scale::choice, "choice"},
                                     {Scale::uniform, "uniform"},
                                     {Scale::log_uniform, "log_uniform"},
                                     {Scale::integer, "int"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Trial::Status, {{Trial::Status::unfinished, "unfinished"},
                                             {Trial::Status::pruned, "pruned"},
                                             {Trial::Status::finished, "finished"},
                                             {Trial::Status::diverged, "diverged"},
                                             {Trial::Status::failed, "failed"}})

namespace {

double score_of(const Json& json) { return json.is_null() ? NAN : json.get<double>(); }

Trial decode_trial(const Json& json) {
  Trial trial{json.at("point"),  json.at("values"), json.at("status"), score_of(json.at("score")), {},
              json.at("epochs"), json.at("ranks"),  json.at("threads")};
  for (const Json& score : json.at("rungs")) trial.rungs.push_back(score_of(score));
  return trial;
}

}  // namespace

std::string name_of(Trial::Status status) { return Json(status); }

std::string trial_name(size_t index) { return fmt::format("{:03}", index); }

std::vector<size_t> State::ranking() const {
  std::vector<size_t> order;
  for (size_t index = 0; index < trials.size(); ++index) {
    if (trials[index].status != Trial::Status::unfinished) order.push_back(index);
  }
  const auto key = [this](size_t index) {
    const Trial& trial = trials[index];
    return std::tuple(cost_of(trial.score), trial.status != Trial::Status::finished, trial.status, index);
  };
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return key(a) < key(b); });
  return order;
}

std::optional<size_t> State::best() const {
  const std::vector<CrossValidation> settings = cross_validations(*this);
  for (const size_t index : ranking()) {
    if (!settings.empty() && !contains(settings[0].trials, index)) continue;
    if (trials[index].status == Trial::Status::finished && !std::isnan(trials[index].score)) return index;
  }
  return std::nullopt;
}

std::string to_json(const State& state) {
  Json json{{"format_version", state_format_version},
            {"definition", state.definition},
            {"first_ranks", state.first_ranks},
            {"metric", state.metric},
            {"maximize", state.maximize},
            {"data_version", state.data_version},
            {"complete", state.is_complete},
            {"parameters", Json::array()},
            {"trials", Json::array()}};
  for (const auto& [key, scale] : state.columns)
    json["parameters"].push_back({{"key", key}, {"scale", scale}});
  for (const Trial& trial : state.trials) {
    json["trials"].push_back({{"point", trial.point},
                              {"values", trial.values},
                              {"status", trial.status},
                              {"score", trial.score},
                              {"rungs", trial.rungs},
                              {"epochs", trial.epochs},
                              {"ranks", trial.ranks},
                              {"threads", trial.threads}});
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

State read_state(const Path& file) {
  try {
    const Json json = Json::parse(read_file(file));
    if (json.at("format_version") > state_format_version ||
        json.value("data_version", formats::DataVersion::v1) > formats::DataVersion::latest)
      refuse("{} was written by a later version of trainer", file.string());
    State state{json.at("definition"), json.at("first_ranks"), json.at("metric"), json.at("maximize"),
                json.value("data_version", formats::DataVersion::v1)};
    for (const Json& column : json.at("parameters"))
      state.columns.push_back({column.at("key"), column.at("scale")});
    for (const Json& entry : json.at("trials")) {
      const Trial& trial = state.trials.emplace_back(decode_trial(entry));
      if (trial.point.size() != state.columns.size() || trial.values.size() != state.columns.size())
        refuse("{} is damaged: a trial lacks a parameter", file.string());
    }
    state.is_complete = json.value("complete", state.ranking().size() == state.trials.size());
    return state;
  } catch (const Json::exception& error) {
    refuse("{} is damaged: {}", file.string(), error.what());
  }
}

}  // namespace trainer::sweep
