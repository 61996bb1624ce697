#include "field/field.hpp"

#include "field/apbs/deck_kind.hpp"
#include "field/checks.hpp"
#include "field/tuning.hpp"

namespace darkfield {

void register_field(Registry& registry) {
  for (const auto stage : {grid_stage, points_stage, coulomb_stage, pb_stage, ions_stage, map_stage,
                           difference_stage, profile_stage})
    registry.pipeline.add(stage());
  registry.kinds.push_back(&apbs::deck_kind());
  registry.tuning.add<FieldTuning>();
  registry.add_checks(selftest::field_checks());
}

}  // namespace darkfield
