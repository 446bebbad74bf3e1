#include "metrics/scorer.hpp"

#include <algorithm>

#include "base/contains.hpp"

namespace trainer::metrics {
namespace {

const Request* request_for(const Metric& metric, const Head& head, const std::vector<Request>& requests) {
  const auto found = std::find_if(requests.begin(), requests.end(), [&](const Request& request) {
    return request.name == dotted(request.by == Request::By::monitor ? head.name : "", metric.name);
  });
  return found == requests.end() ? nullptr : &*found;
}

}  // namespace

void check_requests(const std::vector<Request>& requests, const std::vector<Head>& heads) {
  Strings suitable;
  for (const Metric& metric : all_metrics()) {
    if (std::any_of(heads.begin(), heads.end(), [&](const Head& head) { return metric.suits(head.task); }))
      suitable.emplace_back(metric.name);
  }
  for (const Request& request : requests) {
    if (request.by == Request::By::eval_metrics && !contains(suitable, request.name)) {
      request.place.refuse(
          fmt::format("{} suits none of this run's losses; {}", request.name,
                      suitable.empty() ? "give an exported loss a task" : "choose from " + join(suitable)));
    }
  }
}

Strings available_metrics(const Head& head) {
  Strings names;
  for (const Metric& metric : all_metrics()) {
    if (metric.suits(head.task)) names.push_back(dotted(head.name, metric.name));
  }
  return names;
}

std::string default_monitor(const Head& head) {
  return head.task.has_classes() ? available_metrics(head).front() : "loss";
}

Scorer::Scorer(Head head, const std::vector<Request>& requests, int64_t samples) : head_(std::move(head)) {
  for (const Metric& metric : all_metrics()) {
    const Request* request = request_for(metric, head_, requests);
    if (!metric.suits(head_.task) || (metric.when == Metric::When::on_request && request == nullptr))
      continue;
    metrics_.push_back(&metric);
    if (std::holds_alternative<Metric::FromCounts>(metric.compute) && !counts_) counts_.emplace(head_.task);
    if (std::holds_alternative<Metric::FromErrors>(metric.compute) && !errors_) errors_.emplace(head_.task);
    if (std::holds_alternative<Metric::FromTokens>(metric.compute)) tokens_.emplace();
    if (std::holds_alternative<Metric::FromRanking>(metric.compute) && !ranking_)
      ranking_.emplace(head_.task, samples, request != nullptr ? request->place : config::Place());
  }
}

void Scorer::update(const Predictions& batch) {
  if (batch.samples == 0) return;
  if (counts_) counts_->update(batch);
  if (errors_) errors_->update(batch);
  if (ranking_) ranking_->update(batch);
  if (tokens_) tokens_->update(batch);
}

// Counts and rankings are exact, so their order does not matter.
void Scorer::reduce_to_first(comm::Communicator& world) {
  if (errors_) errors_->sum_over(world);
  if (tokens_) tokens_->sum_over(world);
  if (errors_ && !world.is_first()) errors_.emplace(head_.task);
  if (tokens_ && !world.is_first()) tokens_.emplace();
}

Scorer::Result Scorer::compute(comm::Communicator& world) {
  if (counts_) counts_->sum_over(world);
  if (errors_) errors_->sum_over(world);
  if (tokens_) tokens_->sum_over(world);
  if (ranking_) ranking_->finish(world);
  Result result;
  for (const Metric* metric : metrics_) {
    result.metrics.emplace_back(dotted(head_.name, metric->name),
                                std::visit([&](auto from) { return value_of(from); }, metric->compute));
  }
  if (!counts_) return result;
  result.only_prediction = counts_->only_prediction();
  result.class_report = counts_->report();
  if (result.class_report) result.class_report->loss = head_.name;
  return result;
}

}  // namespace trainer::metrics
