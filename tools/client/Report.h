// Text for people.
#pragma once

#include "ingot/runtime.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::client {

/// "i64[batch, 128]".
std::string describeType(const ingot_value_info_t &value);

/// A kernel's first few source nodes.
std::string describeSources(const ingot_kernel_info_t &kernel);

std::string fixed(double value, int decimals);
/// "1.5 MiB".
std::string describeBytes(uint64_t bytes);

using Row = std::vector<std::string>;

/// Prints rows in columns. `alignment` has an 'l' or an 'r' for each.
void printTable(const std::vector<Row> &rows, std::string_view alignment,
                std::string_view indent = "");

Row concatRows(std::initializer_list<Row> parts);

/// The columns for what a GPU kernel takes of a compute unit.
Row usageHeadings();
Row describeUsage(const ingot_kernel_info_t &kernel, const ingot_kernel_usage_t &usage);

} // namespace ingot::client
