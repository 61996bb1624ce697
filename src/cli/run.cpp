// darkfield run, train and check.
#include "base/readable.hpp"
#include "base/text.hpp"
#include "cli/planned.hpp"
#include "cli/printing.hpp"

namespace darkfield::cli {

int run_command(const Arguments& arguments, Console& console) {
  return Planned(arguments, Purpose::running, console).run();
}

int train_command(const Arguments& arguments, Console& console) {
  return Planned(arguments, Purpose::training, console).run();
}

int check_command(const Arguments& arguments, Console& console) {
  constexpr double kFlopsPerEvaluation = 4;  // an add, a root and a multiply-add
  const Planned planned(arguments, Purpose::running, console);
  const std::vector<PlanRow> rows = planned.work.planned().footprint();

  Table table{{"layer", "from", "output", "flops", "memory"}};
  Json layers = Json::array();
  double flops = 0, bytes = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const PlanRow& layer = rows[i];
    const auto& [shape, layer_bytes, cost, known_flops] = layer.footprint;
    const double layer_flops = known_flops.value_or(kFlopsPerEvaluation * cost);
    flops += layer_flops;
    bytes += layer_bytes;
    if (layer.type.empty()) {
      table.push_back({layer.label, "", "", "", readable_bytes(layer_bytes)});
      continue;
    }
    std::vector<std::string> inputs;
    for (const std::size_t input : layer.inputs) inputs.push_back(std::to_string(input));
    table.push_back({layer.label + (layer.name.empty() ? "" : " (" + layer.name + ")"),
                     join(inputs, ","), shape, readable_si(layer_flops),
                     readable_bytes(layer_bytes)});
    layers.push_back({{"index", i},
                      {"type", layer.type},
                      {"name", layer.name},
                      {"from", layer.inputs},
                      {"output", shape},
                      {"flops", layer_flops},
                      {"bytes", std::round(layer_bytes)}});
  }
  table.push_back({"total", "", "", readable_si(flops), readable_bytes(bytes)});
  if (bytes > static_cast<double>(available_memory())) {
    console.warn(fmt::format("this job needs more memory than the {} available",
                             readable_bytes(available_memory())));
  }

  Report report;
  report.json["gpu_index"] = -1;
  report.json["device"] = "none";
  planned.work.planned().describe(report);
  if (arguments.json) {
    report.json.update(Json{{"layers", layers},
                            {"flops", flops},
                            {"bytes", std::round(bytes)},
                            {"seconds", planned.work.seconds_json()}});
    print_json(report.json);
  } else if (!arguments.quiet) {
    fmt::print("{}\n", format_table(table, "<<<>>"));
    print_report(report, false);
  }
  return 0;
}

}  // namespace darkfield::cli
