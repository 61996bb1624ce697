// The files that are being written under temporary names, for a process that must end at once.
#pragma once

#include <string>

namespace darkfield {

void remember_temporary(const std::string& path);
void forget_temporary(const std::string& path);

// For a signal handler, which must then end the process: the two above never return after it.
void remove_temporaries();

}  // namespace darkfield
