// darkfield train.
#include "cli/planned.hpp"

namespace darkfield::cli {

int train_command(const Arguments& arguments, Console& console) {
  TrainingRequest request{arguments.words.empty() ? "" : arguments.words[0], arguments.outputs,
                          arguments.resume};
  Planned planned(arguments, request.job_request(), console);
  planned.work.prepare_training(request);
  return planned.run();
}

}  // namespace darkfield::cli
