// Says where an error arose.
#pragma once

#include <string_view>
#include <typeinfo>

#include "base/error.hpp"

namespace darkfield {

// Puts `where` before the message of an Error or UsageError from `step`, and keeps its kind. Other
// kinds are not about the input, and pass unchanged.
template <class Step>
auto citing(std::string_view where, const Step& step) {
  try {
    return step();
  } catch (const UsageError& error) {
    fail<UsageError>("{}: {}", where, error.what());
  } catch (const Error& error) {
    if (typeid(error) != typeid(Error)) throw;
    fail("{}: {}", where, error.what());
  }
}

}  // namespace darkfield
