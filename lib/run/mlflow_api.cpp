#include "run/mlflow_api.hpp"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "base/host.hpp"
#include "http/http.hpp"

namespace trainer::run {
namespace {

using ApiJson = nlohmann::json;

std::string body_of(const ApiJson& json) {
  return json.dump(-1, ' ', false, ApiJson::error_handler_t::replace);
}

ApiJson key_and_value(const MlflowApi::Pairs::value_type& pair) {
  return {{"key", pair.first}, {"value", pair.second}};
}

/// Protobuf's JSON may write a 64-bit integer as a string, and leaves out a 0.
int64_t step_of(const ApiJson& metric) {
  const ApiJson step = metric.value("step", ApiJson(0));
  return step.is_string() ? std::stoll(step.get<std::string>()) : step.get<int64_t>();
}

MlflowApi::Run decode_run(const ApiJson& json) {
  MlflowApi::Run run{json.at("info").at("run_id")};
  const ApiJson data = json.value("data", ApiJson::object());
  for (const ApiJson& param : data.value("params", ApiJson::array()))
    run.params[param.at("key")] = param.value("value", "");
  for (const ApiJson& metric : data.value("metrics", ApiJson::array()))
    run.last_steps[metric.at("key")] = step_of(metric);
  return run;
}

}  // namespace

struct MlflowApi::Reply {
  long status;
  ApiJson json;

  std::string error_code() const { return json.is_object() ? json.value("error_code", "") : ""; }

  const ApiJson& expect_success() const {
    if (status == 200 && json.is_object()) return json;
    const std::string message = json.is_object() ? json.value("message", "") : "that is not MLflow's reply";
    throw std::runtime_error(fmt::format("it answered {}: {:?}", status, message));
  }
};

MlflowApi::Reply MlflowApi::call(const std::string& path, std::optional<std::string> json) const {
  constexpr size_t max_reply_bytes = 64 << 20;
  std::string body;
  const auto receive = [&](size_t /*offset*/, std::string_view bytes) {
    if (body.append(bytes).size() > max_reply_bytes) throw std::runtime_error("its reply has no end");
  };
  const auto variable = [](const char* name) { return host::environment(name).value_or(""); };
  const http::Response response = http::send({.url = fmt::format("{}/api/2.0/mlflow/{}", uri_, path),
                                              .token = variable("MLFLOW_TRACKING_TOKEN"),
                                              .receive = receive,
                                              .json = std::move(json),
                                              .user = variable("MLFLOW_TRACKING_USERNAME"),
                                              .password = variable("MLFLOW_TRACKING_PASSWORD"),
                                              .stop = stop_});
  if (response.status == 408 || response.status == 429 || response.status >= 500)
    throw http::TransientError(fmt::format("it answered {}", response.status));
  return {response.status,
          ApiJson::parse(response.status == 200 ? body : response.complaint, nullptr, false)};
}

int64_t MlflowApi::now() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

std::string MlflowApi::as_key(std::string name) {
  constexpr size_t longest = 250;
  name.resize(std::min(name.size(), longest));
  std::ranges::replace_if(
      name,
      [](unsigned char c) {
        return std::isalnum(c) == 0 &&
               std::string_view("_-. /").find(static_cast<char>(c)) == std::string_view::npos;
      },
      '_');
  return name;
}

std::string MlflowApi::find_or_create_experiment(const std::string& name) const {
  const Reply found = call("experiments/get-by-name?experiment_name=" + http::escaped(name), std::nullopt);
  if (found.error_code() != "RESOURCE_DOES_NOT_EXIST")
    return found.expect_success().at("experiment").at("experiment_id");
  const Reply created = call("experiments/create", body_of({{"name", name}}));
  if (created.error_code() == "RESOURCE_ALREADY_EXISTS")
    throw http::TransientError("another run has just created the experiment");
  return created.expect_success().at("experiment_id");
}

std::optional<MlflowApi::Run> MlflowApi::find_run(const std::string& experiment, const std::string& tag,
                                                  const std::string& value) const {
  const ApiJson query{{"experiment_ids", {experiment}},
                      {"filter", fmt::format("tags.`{}` = '{}'", tag, value)},
                      {"max_results", 1}};
  const ApiJson runs = call("runs/search", body_of(query)).expect_success().value("runs", ApiJson::array());
  return runs.empty() ? std::nullopt : std::optional(decode_run(runs[0]));
}

MlflowApi::Run MlflowApi::create_run(const std::string& experiment, const std::string& name,
                                     const Pairs& tags) const {
  ApiJson request{{"experiment_id", experiment}, {"run_name", name}, {"start_time", now()}};
  for (const auto& tag : tags) request["tags"].push_back(key_and_value(tag));
  return decode_run(call("runs/create", body_of(request)).expect_success().at("run"));
}

void MlflowApi::set_status(const std::string& run, const std::string& status) const {
  ApiJson request{{"run_id", run}, {"status", status}};
  if (status != "RUNNING") request["end_time"] = now();
  call("runs/update", body_of(request)).expect_success();
}

void MlflowApi::log_pairs(const std::string& run, const char* kind, const Pairs& pairs) const {
  constexpr size_t max_pairs = 100;
  for (auto next = pairs.begin(); next != pairs.end();) {
    ApiJson request{{"run_id", run}};
    while (next != pairs.end() && request[kind].size() < max_pairs)
      request[kind].push_back(key_and_value(*next++));
    call("runs/log-batch", body_of(request)).expect_success();
  }
}

void MlflowApi::log_metrics(const std::string& run, std::span<const Metric> metrics) const {
  ApiJson request{{"run_id", run}};
  for (const auto& [key, value, step, milliseconds] : metrics)
    request["metrics"].push_back({{"key", key},
                                  {"value", std::isnan(value) ? ApiJson("NaN") : ApiJson(value)},
                                  {"step", step},
                                  {"timestamp", milliseconds}});
  call("runs/log-batch", body_of(request)).expect_success();
}

}  // namespace trainer::run
