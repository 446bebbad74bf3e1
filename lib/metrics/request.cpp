#include "metrics/request.hpp"

#include "base/contains.hpp"
#include "metrics/table.hpp"

namespace trainer::metrics {

std::vector<Request> parse_requests(const config::Value& value) {
  Strings names;
  for (const Metric& metric : all_metrics()) {
    if (!contains(names, metric.name)) names.emplace_back(metric.name);
  }
  std::vector<Request> requests;
  for (const config::Value& item : value.items())
    requests.push_back({names[item.choice(names)], item.place()});
  return requests;
}

}  // namespace trainer::metrics
