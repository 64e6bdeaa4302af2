// All that the program prints goes through here, so that no name in a user's file can steer a terminal.
// Colour appears only if standard error is one.
#pragma once

#include <cstdint>
#include <string_view>

namespace rewrite::cli {

enum class Colour : uint8_t { kRed = 31, kGreen = 32 };

void answer(std::string_view text);  // On standard output.
void say(std::string_view text);     // On standard error.
void say(Colour colour, std::string_view text);

}  // namespace rewrite::cli
