#include "state/row.hpp"

#include "base/contains.hpp"
#include "state/row_json.hpp"

namespace trainer::state {

void add_metrics(Json& json, const metrics::Metrics& metrics) {
  for (const auto& [name, value] : metrics) json[name] = value;
}

Json encode(const Row& row) {
  Json json{{"split", row.split}, {"step", row.step}, {"epoch", row.epoch}, {"samples", row.samples}};
  add_metrics(json, row.metrics);
  if (!row.group_lr.empty()) add_metrics(json["group_lr"], row.group_lr);
  if (row.samples_per_second) json["samples_per_second"] = *row.samples_per_second;
  if (row.tokens_per_second) json["tokens_per_second"] = *row.tokens_per_second;
  if (row.skipped) json["skipped"] = true;
  if (row.ema) json["ema"] = true;
  return json;
}

Json encode(const Best& best) {
  Json json{{"monitor", best.monitor}, {"value", best.value}};
  json.update(encode(best.row));
  return json;
}

metrics::Metrics decode_metrics(const Json& json, std::initializer_list<std::string_view> others) {
  metrics::Metrics metrics;
  for (const auto& item : json.items()) {
    if (!contains(others, item.key())) metrics.emplace_back(item.key(), decode_number(item.value()));
  }
  return metrics;
}

// `monitor` and `value` are the keys that a Best adds to its row.
Row decode_row(const Json& json) {
  Row row{json.at("split"), json.at("step"), json.at("epoch"), json.at("samples")};
  row.metrics = decode_metrics(json, {"split", "step", "epoch", "samples", "group_lr", "samples_per_second",
                                      "tokens_per_second", "skipped", "ema", "monitor", "value"});
  if (json.contains("group_lr")) row.group_lr = decode_metrics(json["group_lr"], {});
  if (json.contains("samples_per_second")) row.samples_per_second = decode_number(json["samples_per_second"]);
  if (json.contains("tokens_per_second")) row.tokens_per_second = decode_number(json["tokens_per_second"]);
  row.skipped = json.value("skipped", false);
  row.ema = json.value("ema", false);
  return row;
}

Best decode_best(const Json& json) { return {json.at("monitor"), json.at("value"), decode_row(json)}; }

std::string to_json(const Row& row) { return encode(row).dump(); }

std::optional<Row> parse_row(std::string_view json) { return parse_json(json, decode_row); }

}  // namespace trainer::state
