// Prints a list of numbers as a member of a JSON object.
#pragma once

#include <cstdio>

template <class Numbers>
void print(const char* name, const Numbers& numbers) {
  std::printf("\"%s\": ", name);
  char before = '[';
  for (const double number : numbers) {
    std::printf("%c%.12g", before, number);
    before = ',';
  }
  std::printf("],\n");
}
