#include "field/pb/launch.hpp"

namespace darkfield::pb {

PrefixSums::PrefixSums(Backend& backend) : backend_(backend) {
  for (int tier = 0; tier < 6; ++tier) tiers_.emplace_back(backend);  // 64^6 counts are enough
}

uint PrefixSums::operator()(Array<uint>& counts, std::size_t size) {
  const auto tier = [&](std::size_t index) -> Array<uint>& {
    return index == 0 ? counts : tiers_.at(index - 1);
  };
  std::vector<std::size_t> sizes{size};
  do {
    const std::size_t runs = ceil_div(sizes.back(), kScanRun);
    tier(sizes.size()).reset(runs + 1);
    PB_RUN(backend_, pb_sum_runs, runs, tier(sizes.size() - 1), sizes.back(), tier(sizes.size()));
    sizes.push_back(runs);
  } while (sizes.back() > 1);
  for (std::size_t index = sizes.size() - 1; index > 0; --index) {
    PB_RUN(backend_, pb_scan_runs, sizes[index], tier(index - 1), sizes[index - 1], tier(index));
  }
  uint total = 0;
  tier(sizes.size() - 1).download({&total, 1});
  return total;
}

}  // namespace darkfield::pb
